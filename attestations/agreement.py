"""Whether what someone measured bears a run's claim out."""

from attestations.models import Mismatch, Note, NoteType
from attestations.reading import claimed_ns
from backplane.refusal import Refusal
from kernelindex_kit.policy.evidence import TOLERANCE
from kernelindex_kit.policy.figures import figure, significant
from kernelindex_kit.policy.hardware import card_named, unknown_card_remark


class Disagreement(Refusal):
    """A "reproduced" that its own figures do not support. Its author can still post it, by confirming."""


def check_agreement(note: Note, *, confirmed: bool) -> None:
    """Set the note's `mismatch`, and query a "reproduced" whose own card or time speaks against it."""
    card, claim = note.run.group.gpu.name, claimed_ns(note.run)
    note.mismatch = cause = ""
    if note.gpu and (named := card_named(note.gpu)).slug != card_named(card).slug:
        note.mismatch = Mismatch.CARD
        cause = f"This run was measured on {card}, and you name {named.name}"
        cause += "." if named.exact else ", which covers several cards."
        if not named.known:
            cause += f" {unknown_card_remark(named)}"
    elif note.measured_ns and claim and abs(note.measured_ns - claim) / claim > TOLERANCE:
        note.mismatch = Mismatch.TIME
        cause = (
            f"Your {figure(note.measured_ns)} is {significant(note.measured_ns / claim)}× the claimed {figure(claim)},"
            f" and a reproduction is within {TOLERANCE:.0%}."
        )
    elif note.type == NoteType.REPRODUCED and not (note.measured_ns and claim):
        # Otherwise, leaving the figures out would be the way round the query.
        note.mismatch = Mismatch.UNTIMED
    if cause and note.type == NoteType.REPRODUCED and not confirmed:
        raise Disagreement(f"{cause} As it stands, the note would not count as agreement.")
