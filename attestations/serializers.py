"""Notes as the API gives them."""

from datetime import datetime
from typing import Any, TypedDict

from attestations.agreement import ratio_to_claim
from attestations.models import Mismatch, Note, NoteType
from attestations.tally import AttestationTally, empty_tally, tally_of
from attestations.threads import Thread, threads_of
from backplane.links import absolute, url_for
from runs.models import Run


class Reply(TypedDict):
    id: int
    url: str
    author: str
    body: str
    createdAt: datetime
    editedAt: datetime | None


class Spread(TypedDict):
    count: int
    minimumNs: float
    medianNs: float
    maximumNs: float


class Attestation(Reply):
    """`replies` are its latest five. `repliesUrl` lists them all."""

    type: NoteType
    measuredNs: int | None
    ratio: float | None
    gpu: str | None
    mismatch: Mismatch | None
    agrees: bool
    evidenceUrl: str | None
    samples: Spread | None
    environment: dict[str, Any] | None
    replies: list[Reply]
    replyCount: int
    repliesUrl: str


def attestations_of(run: Run) -> tuple[list[Attestation], AttestationTally]:
    """The newest page of a run's attestations, and the tally of them all."""
    threads = threads_of(run).items
    if not threads:
        return [], empty_tally()
    return as_attestations(threads, run), tally_of(run)


def as_attestations(threads: list[Thread], run: Run) -> list[Attestation]:
    return [as_attestation(thread, run) for thread in threads if thread.note.is_visible]


def as_attestation(thread: Thread, run: Run) -> Attestation:
    note = thread.note
    return {
        **as_reply(note),
        "type": NoteType(note.type),
        "measuredNs": note.measured_ns,
        "ratio": ratio_to_claim(note.measured_ns, run),
        "gpu": note.gpu or None,
        "mismatch": Mismatch(note.mismatch) if note.mismatch else None,
        "agrees": note.agrees,
        "evidenceUrl": note.evidence_url or None,
        "samples": note.spread or None,
        "environment": note.environment or None,
        "replies": [as_reply(reply) for reply in thread.replies],
        "replyCount": thread.reply_count,
        "repliesUrl": absolute(url_for("api:list_replies", note.pk)),
    }


def as_reply(note: Note) -> Reply:
    return {
        "id": note.pk,
        "url": absolute(note.get_absolute_url()),
        "author": note.author.username,
        "body": note.body,
        "createdAt": note.created_at,
        "editedAt": note.edited_at,
    }
