"""What the public sees of a run's notes. A cached reply that uses it `depends_on` the run's scope."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import Count, Exists, OuterRef, Window
from django.db.models.functions import RowNumber
from django.shortcuts import get_object_or_404
from typing_extensions import TypedDict

from attestations.models import VISIBLE, Mismatch, Note, NoteQuerySet, NoteType
from backplane.paging import FIRST, Page, Pager
from backplane.prepared import prepared
from kernelindex_kit.policy.figures import nanoseconds
from runs.models import Run

PAGE = 10
# A list of notes shows each one's latest replies. The rest are on the pages of its replies.
REPLIES_LISTED = 5
REPLIES_A_PAGE = 20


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


class AttestationTally(TypedDict):
    """People, not posts. `unmatched` said "reproduced" of another card, or of a time outside the tolerance.

    `untimed` said it with no time to compare. Only `reproduced` is agreement.
    """

    reproduced: int
    untimed: int
    unmatched: int
    couldNotReproduce: int
    regressionObserved: int
    environmentNote: int


@dataclass(frozen=True, slots=True)
class Thread:
    """An attestation and some of its visible replies. One that is not visible itself stays as a place for them."""

    note: Note
    replies: list[Note]
    reply_count: int


def _notes() -> NoteQuerySet:
    kept = (field.name for field in Note._meta.concrete_fields if field.name != "samples_ns")
    return Note.objects.select_related("author").only(*kept, "author__username", "author__suspended_at")


def _heads() -> NoteQuerySet:
    answered = Exists(Note.objects.visible().filter(parent=OuterRef("pk")))
    return _notes().filter(VISIBLE | answered, parent=None).order_by("-pk")


def _replies(parent_id: int | None) -> NoteQuerySet:
    return _notes().visible().filter(parent=parent_id).order_by("pk")


_any_note = prepared(lambda run_id: Note.objects.filter(run=run_id).values_list("pk")[:1])
_latest_replies = prepared(
    lambda run_id, low, high: (
        _notes()
        .visible()
        .filter(run=run_id, parent__gte=low, parent__lte=high)
        .annotate(from_last=Window(RowNumber(), partition_by="parent", order_by="-pk"))
        .annotate(in_thread=Window(Count("pk"), partition_by="parent"))
        .filter(from_last__lte=REPLIES_LISTED)
        .order_by("pk")
    )
)
_positions = prepared(
    lambda run_id: (
        Note.objects.visible().filter(run=run_id, parent=None).order_by("pk").values_list("author", "type", "mismatch")
    )
)


def threads_of(run: Run, place: str | None = None, before: int | None = None) -> Page[Thread]:
    """One page, newest first. `before` leaves out that note and the newer ones."""
    # Most runs have no note, and this query costs a fraction of the next.
    if not place and not _any_note(run.pk):
        return Page([], None, None)
    heads = Pager[Note](_heads()).page(place, PAGE, run=run.pk, pk__lt=before)
    replies: dict[int | None, list[Note]] = defaultdict(list)
    counts: Counter[int | None] = Counter()
    if heads.items:
        for reply in _latest_replies(run.pk, heads.items[-1].pk, heads.items[0].pk):
            replies[reply.parent_id].append(reply)
            counts[reply.parent_id] = reply.in_thread
    threads = [Thread(note, replies[note.pk], counts[note.pk]) for note in heads.items]
    return Page(threads, heads.previous, heads.next)


def thread_start(pk: int) -> Note:
    """An attestation that is visible, or has a reply that is."""
    return get_object_or_404(_heads(), pk=pk)


def replies_to(note: Note, place: str | None) -> Page[Note]:
    """One page, oldest first."""
    return Pager[Note](_replies(note.pk)).page(place, REPLIES_A_PAGE)


def place_of_thread(note: Note) -> str:
    """A page of the run's notes that shows the note, or the one that it replies to: the first page if that does."""
    head = note.parent_id or note.pk
    heads = _heads().filter(run=note.run_id)
    return _place_after(heads, heads.filter(pk__gt=head), PAGE)


def place_of_reply(reply: Note) -> str | None:
    """A page of its thread's replies that shows it, or None if the list of notes does."""
    replies = _replies(reply.parent_id)
    if not replies.filter(pk__gt=reply.pk)[REPLIES_LISTED - 1 :].exists():
        return None
    return _place_after(replies, replies.filter(pk__lt=reply.pk), REPLIES_A_PAGE)


def _place_after(notes: NoteQuerySet, ahead: NoteQuerySet, size: int) -> str:
    """The page that follows the start of a list, or the first page if that start does not fill it."""
    if not ahead[size - 1 :].exists():
        return FIRST
    last = ahead.reverse().values_list("pk", flat=True)[0]
    rest = notes.exclude(pk__in=ahead.exclude(pk=last).values("pk"))
    return Pager[Note](rest).page(FIRST, 1).next or FIRST


def attestations_of(run: Run) -> tuple[list[Attestation], AttestationTally]:
    """The newest page, and the tally of them all."""
    threads = threads_of(run).items
    return as_attestations(threads, run), tally_of(run) if threads else _tally([])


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
        "repliesUrl": f"{settings.SITE_URL}/api/v1/attestations/{note.pk}/replies",
    }


def as_reply(note: Note) -> Reply:
    return {
        "id": note.pk,
        "url": f"{settings.SITE_URL}{note.get_absolute_url()}",
        "author": note.author.username,
        "body": note.body,
        "createdAt": note.created_at,
        "editedAt": note.edited_at,
    }


def claimed_ns(run: Run) -> float | None:
    """None for a run that claims no time."""
    return nanoseconds(run.value, run.group.unit) if run.value else None


def ratio_to_claim(measured_ns: float | None, run: Run) -> float | None:
    return measured_ns / claim if measured_ns and (claim := claimed_ns(run)) else None


def tally_of(run: Run) -> AttestationTally:
    return _tally(_positions(run.pk))


def _tally(positions: list[Any]) -> AttestationTally:
    """Each person counts once, by their latest word on the result. An environment note takes no side."""
    latest = {
        (author, said == NoteType.ENVIRONMENT_NOTE): mismatch if said == NoteType.REPRODUCED and mismatch else said
        for author, said, mismatch in positions
    }
    people = Counter(latest.values())
    return {
        "reproduced": people[NoteType.REPRODUCED],
        "untimed": people[Mismatch.UNTIMED],
        "unmatched": people[Mismatch.CARD] + people[Mismatch.TIME],
        "couldNotReproduce": people[NoteType.COULD_NOT_REPRODUCE],
        "regressionObserved": people[NoteType.REGRESSION_OBSERVED],
        "environmentNote": people[NoteType.ENVIRONMENT_NOTE],
    }
