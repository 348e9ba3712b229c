"""Whether what someone measured bears a run's claim out."""

from attestations.models import Mismatch, Note, NoteType
from backplane.refusal import Refusal
from kernelindex_kit.policy.evidence import TOLERANCE
from kernelindex_kit.policy.figures import figure, nanoseconds, significant
from kernelindex_kit.policy.hardware import card_named, unknown_card_remark
from runs.models import Run


class Disagreement(Refusal):
    """A "reproduced" that its own figures do not support. Its author can still post it, by confirming."""


def claimed_ns(run: Run) -> float | None:
    """None for a run that claims no time."""
    if not run.value:
        return None
    return nanoseconds(run.value, run.group.unit)


def ratio_to_claim(measured_ns: float | None, run: Run) -> float | None:
    claim = claimed_ns(run)
    if not (measured_ns and claim):
        return None
    return measured_ns / claim


def check_agreement(note: Note, *, confirmed: bool) -> None:
    """Set the note's `mismatch`.

    Raises `Disagreement` for a "reproduced" on another card or with another time, unless its author has `confirmed` it.
    """
    claim = claimed_ns(note.run)
    says_reproduced = note.type == NoteType.REPRODUCED
    if objection := _why_another_card(note):
        note.mismatch = Mismatch.CARD
    elif objection := _why_another_time(note.measured_ns, claim):
        note.mismatch = Mismatch.TIME
    elif says_reproduced and not (note.measured_ns and claim):
        # Otherwise, leaving the time out would be a way to count as agreement unchecked.
        note.mismatch = Mismatch.UNTIMED
    else:
        note.mismatch = ""

    if objection and says_reproduced and not confirmed:
        raise Disagreement(f"{objection} As it stands, the note would not count as agreement.")


def _why_another_card(note: Note) -> str:
    """A sentence, or "" if the note names no card or the run's own."""
    if not note.gpu:
        return ""
    run_card = note.run.group.gpu.name
    named = card_named(note.gpu)
    if named.slug == card_named(run_card).slug:
        return ""
    objection = f"This run was measured on {run_card}, and you name {named.name}"
    objection += "." if named.exact else ", which covers several cards."
    if not named.known:
        objection += f" {unknown_card_remark(named)}"
    return objection


def _why_another_time(measured: int | None, claim: float | None) -> str:
    """A sentence, or "" if the times agree or either is missing."""
    if not (measured and claim) or abs(measured - claim) / claim <= TOLERANCE:
        return ""
    return (
        f"Your {figure(measured)} is {significant(measured / claim)}× the claimed {figure(claim)},"
        f" and a reproduction is within {TOLERANCE:.0%}."
    )
