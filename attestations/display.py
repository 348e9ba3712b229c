"""Notes as the templates show them.

Ids, dates and figures are formatted here. The run's page is timed, and a template takes far longer to do it.
"""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.utils.safestring import SafeString, mark_safe

from attestations.agreement import claimed_ns
from attestations.models import Note, NoteType
from attestations.tally import tally_of
from attestations.threads import Thread, threads_of
from backplane.links import url_for
from kernelindex_kit.policy.evidence import TOLERANCE
from kernelindex_kit.policy.figures import figure, significant
from runs.charts import interval_bar
from runs.facts import environment_facts
from runs.models import Run


@dataclass(frozen=True, slots=True)
class ShownPost:
    """What an attestation and a reply both have."""

    id: str
    url: str
    author: str
    author_url: str
    posted_on: str
    edited_on: str
    html: SafeString
    # What this reader can do with it, each as a label and an address.
    actions: list[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class ClaimComparison:
    """A measured time beside the run's claim."""

    ratio: str
    claimed: str
    tolerance: str
    measured_bar: SafeString
    claimed_bar: SafeString


@dataclass(frozen=True, slots=True)
class ShownFinding:
    """What only an attestation has. Whatever its author left out is empty."""

    label: str
    tone: str
    why_not_counted: str
    gpu: str
    evidence_url: str
    measured: str
    comparison: ClaimComparison | None
    samples: str
    environment: list[tuple[str, str]]


@dataclass(frozen=True, slots=True)
class ShownThread:
    id: str
    # Both are None where the attestation is withdrawn or hidden, and only its replies are left.
    post: ShownPost | None
    finding: ShownFinding | None
    withdrawn: bool
    replies: list[ShownPost]
    earlier_replies: int


def note_list_context(request: HttpRequest, run: Run, place: str | None = None) -> dict[str, Any]:
    """For `attestations/note_list.html`."""
    page = threads_of(run, place)
    return {
        "tally": _tally_in_words(run) if page.items else [],
        "threads": [shown_thread(thread, run, request.user.pk) for thread in page.items],
        "page": page,
        "list_url": url_for("notes", run.pk),
        "out_of_band": False,
        "request": request,
    }


def shown_thread(thread: Thread, run: Run, reader_id: int | None) -> ShownThread:
    note = thread.note
    return ShownThread(
        id=str(note.pk),
        post=_post(note, reader_id) if note.is_visible else None,
        finding=_finding(note, run) if note.is_visible else None,
        withdrawn=note.withdrawn_at is not None,
        replies=[_post(reply, reader_id) for reply in thread.replies],
        earlier_replies=thread.reply_count - len(thread.replies),
    )


def _tally_in_words(run: Run) -> list[tuple[str, str]]:
    """Such as ("2 people", "reproduced it"), for each finding that anyone made."""
    tally = tally_of(run)
    counts = [
        (tally["reproduced"], "reproduced it"),
        (tally["untimed"], "reported success with no time to compare"),
        (tally["couldNotReproduce"], "could not reproduce it"),
        (tally["regressionObserved"], "saw a regression"),
        (tally["unmatched"], "measured another card or time"),
        (tally["environmentNote"], "left an environment note"),
    ]
    return [(f"{count:,} {pluralize(count, 'person,people')}", finding) for count, finding in counts if count]


def _post(note: Note, reader_id: int | None) -> ShownPost:
    return ShownPost(
        id=str(note.pk),
        url=note.get_absolute_url(),
        author=note.author.username,
        author_url=note.author.get_absolute_url(),
        posted_on=note.created_at.date().isoformat(),
        edited_on=note.edited_at.date().isoformat() if note.edited_at else "",
        html=mark_safe(note.html),
        actions=_actions(note, reader_id),
    )


def _actions(note: Note, reader_id: int | None) -> list[tuple[str, str]]:
    actions = []
    if not note.parent_id:
        actions.append(("Reply", url_for("reply_to_note", note.pk)))
    if note.author_id == reader_id:
        actions.append(("Edit", url_for("edit_note", note.pk)))
        actions.append(("Withdraw", url_for("withdraw_note", note.pk)))
    else:
        actions.append(("Flag", url_for("flag_note", note.pk)))
    return actions


def _finding(note: Note, run: Run) -> ShownFinding:
    return ShownFinding(
        label=note.label,
        tone=_tone(note),
        why_not_counted=note.get_mismatch_display() if note.type == NoteType.REPRODUCED and note.mismatch else "",
        gpu=note.gpu,
        evidence_url=note.evidence_url,
        measured=figure(note.measured_ns) if note.measured_ns else "",
        comparison=_comparison(note.measured_ns, claimed_ns(run)),
        samples=_samples_in_words(note.spread) if note.spread else "",
        environment=environment_facts(note.environment) if note.environment else [],
    )


def _tone(note: Note) -> str:
    if note.agrees:
        return "good"
    if note.type in (NoteType.COULD_NOT_REPRODUCE, NoteType.REGRESSION_OBSERVED):
        return "caution"
    return ""


def _comparison(measured: int | None, claim: float | None) -> ClaimComparison | None:
    if not (measured and claim):
        return None
    fastest_allowed = claim * (1 - TOLERANCE)
    slowest_allowed = claim * (1 + TOLERANCE)
    scale = max(measured, slowest_allowed)
    return ClaimComparison(
        ratio=significant(measured / claim),
        claimed=figure(claim),
        tolerance=f"{TOLERANCE:.0%}",
        measured_bar=interval_bar(measured, None, None, scale=scale),
        claimed_bar=interval_bar(claim, fastest_allowed, slowest_allowed, scale=scale),
    )


def _samples_in_words(spread: dict[str, float]) -> str:
    count = spread["count"]
    minimum = figure(spread["minimumNs"])
    maximum = figure(spread["maximumNs"])
    return f"{count:,} sample{pluralize(count)} from {minimum} to {maximum}, median {figure(spread['medianNs'])}"
