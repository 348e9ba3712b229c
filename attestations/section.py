"""The notes and forms on a run's page, worded for the templates."""

from typing import Any

from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.utils.safestring import mark_safe

from attestations.composer import Composer
from attestations.forms import AttestationForm, ReportForm
from attestations.models import Mismatch, Note, NoteType
from attestations.reading import Thread, claimed_ns, tally_of, threads_of
from kernelindex_kit.policy.evidence import TOLERANCE
from kernelindex_kit.policy.figures import figure, significant
from runs.charts import interval_bar
from runs.facts import environment_facts
from runs.models import Run

_TALLY_WORDS = {
    "reproduced": "reproduced it",
    "untimed": "reported success with no time to compare",
    "couldNotReproduce": "could not reproduce it",
    "regressionObserved": "saw a regression",
    "unmatched": "measured another card or time",
    "environmentNote": "left an environment note",
}
_TONES = {NoteType.COULD_NOT_REPRODUCE.value: "caution", NoteType.REGRESSION_OBSERVED.value: "caution"}


def attestation_composer(run: Run) -> Composer:
    hint = "“Reproduced” needs a time to count. Notes are public, and posting one follows this run, for its replies."
    url = f"/runs/{run.pk}/notes/new"
    return Composer(run, url, "note", "Add a reproduction or note", "Post", AttestationForm, hint, previews=True)


def report_composer(run: Run) -> Composer:
    hint = "Only moderators see a report and who sent it. You get a reference, and the outcome by mail."
    url = f"/runs/{run.pk}/report"
    return Composer(run, url, "report", "Report an issue with this run", "Send", ReportForm, hint, private=True)


def note_list(request: HttpRequest, run: Run, place: str | None = None) -> dict[str, Any]:
    """The context of `attestations/note_list.html`."""
    page = threads_of(run, place)
    tally: dict[str, Any] = dict(tally_of(run)) if page.items else {}
    return {
        "tally": [
            (f"{people:,} {'person' if people == 1 else 'people'}", words)
            for key, words in _TALLY_WORDS.items()
            if (people := tally.get(key))
        ],
        "threads": [worded_thread(thread, run, request.user.pk) for thread in page.items],
        "page": page,
        "list_url": f"/runs/{run.pk}/notes",
        "request": request,
    }


def worded_thread(thread: Thread, run: Run, reader: int | None) -> dict[str, Any]:
    """The `note` of `attestations/thread.html`."""
    note = thread.note
    replies = {
        "replies": [_post(reply, reader) for reply in thread.replies],
        "earlier": thread.reply_count - len(thread.replies),
    }
    if not note.is_visible:
        gone = "This note was withdrawn." if note.withdrawn_at else "This note was hidden by a moderator."
        return {"id": str(note.pk), "gone": gone, **replies}
    discounted = note.type == NoteType.REPRODUCED and note.mismatch
    return _post(note, reader) | {
        "gone": "",
        **replies,
        "label": note.label,
        "tone": "good" if note.agrees else _TONES.get(note.type, ""),
        "discounted": discounted and Mismatch(note.mismatch).label,
        "gpu": note.gpu,
        "evidence_url": note.evidence_url,
        "measured": note.measured_ns and _against_claim(note.measured_ns, run),
        "samples": note.spread and _samples(note.spread),
        "environment": note.environment and environment_facts(note.environment),
    }


def _post(note: Note, reader: int | None) -> dict[str, Any]:
    actions = ("edit", "withdraw") if note.author_id == reader else ("flag",)
    return {
        "id": str(note.pk),
        "author": note.author.username,
        "profile": note.author.get_absolute_url(),
        "date": note.created_at.date().isoformat(),
        "edited": note.edited_at and note.edited_at.date().isoformat(),
        "html": mark_safe(note.html),
        "actions": [(action, action.title()) for action in (actions if note.parent_id else ("reply", *actions))],
    }


def _against_claim(measured: int, run: Run) -> dict[str, str]:
    if not (claim := claimed_ns(run)):
        return {"figure": figure(measured), "ratio": ""}
    low, high = claim * (1 - TOLERANCE), claim * (1 + TOLERANCE)
    scale = max(measured, high)
    return {
        "figure": figure(measured),
        "ratio": f"{significant(measured / claim)}× the claim",
        "bar": interval_bar(measured, None, None, scale=scale),
        "claim": figure(claim),
        "tolerance": f"± {TOLERANCE:.0%} tolerance",
        "claim_bar": interval_bar(claim, low, high, scale=scale),
    }


def _samples(spread: dict[str, float]) -> str:
    low, middle, high = (figure(spread[name]) for name in ("minimumNs", "medianNs", "maximumNs"))
    return f"{spread['count']:,} sample{pluralize(spread['count'])} from {low} to {high}, median {middle}"
