"""A run's notes as the public sees them: attestations, newest first, each with its replies.

A cached page that shows any of this must declare, with `depends_on`, that it depends on the run's scope.
"""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Window
from django.db.models.functions import RowNumber
from django.shortcuts import get_object_or_404

from attestations.models import VISIBLE, Note, NoteQuerySet
from backplane.links import url_for
from backplane.paging import FIRST, Page, Pager
from backplane.prepared import prepared
from runs.models import Run

THREADS_A_PAGE = 10
# A list of threads shows the latest replies of each. The rest are on the thread's own pages.
REPLIES_LISTED = 5
REPLIES_A_PAGE = 20


@dataclass(frozen=True, slots=True)
class Thread:
    """An attestation and some of its visible replies. A withdrawn or hidden attestation stays, to hold its replies."""

    note: Note
    replies: list[Note]
    reply_count: int


def _notes() -> NoteQuerySet:
    """Without their samples, which can number thousands, and with only what a page shows of their authors."""
    fields = [field.name for field in Note._meta.concrete_fields if field.name != "samples_ns"]
    return Note.objects.select_related("author").only(*fields, "author__username", "author__suspended_at")


def _thread_starts() -> NoteQuerySet:
    has_visible_reply = Exists(Note.objects.visible().filter(parent=OuterRef("pk")))
    return _notes().filter(VISIBLE | has_visible_reply, parent=None).order_by("-pk")


def _replies(parent_id: int) -> NoteQuerySet:
    return _notes().visible().filter(parent=parent_id).order_by("pk")


def _latest_replies_query(run_id: UUID, oldest_thread: int, newest_thread: int) -> NoteQuerySet:
    replies = _notes().visible().filter(run=run_id, parent__gte=oldest_thread, parent__lte=newest_thread)
    numbered = replies.annotate(
        place_from_last=Window(RowNumber(), partition_by="parent", order_by="-pk"),
        replies_in_thread=Window(Count("pk"), partition_by="parent"),
    )
    return numbered.filter(place_from_last__lte=REPLIES_LISTED).order_by("pk")


_any_note = prepared(lambda run_id: Note.objects.filter(run=run_id).values_list("pk")[:1])
_latest_replies = prepared(_latest_replies_query)


def threads_of(run: Run, place: str | None = None, before: int | None = None) -> Page[Thread]:
    """One page, newest first. `before` is a note's id, and leaves out that note and all newer ones."""
    # Most runs have no note, and this query costs a fraction of the next.
    if not place and not _any_note(run.pk):
        return Page([], None, None)

    page = Pager[Note](_thread_starts()).page(place, THREADS_A_PAGE, run=run.pk, pk__lt=before)
    replies: dict[int, list[Note]] = defaultdict(list)
    reply_counts: dict[int, int] = defaultdict(int)
    if page.items:
        newest, oldest = page.items[0], page.items[-1]
        for reply in _latest_replies(run.pk, oldest.pk, newest.pk):
            assert reply.parent_id is not None
            replies[reply.parent_id].append(reply)
            reply_counts[reply.parent_id] = reply.replies_in_thread  # type: ignore[attr-defined]
    threads = [Thread(note, replies[note.pk], reply_counts[note.pk]) for note in page.items]
    return Page(threads, page.previous, page.next)


def thread_start_or_404(pk: int) -> Note:
    """An attestation that is visible, or that has a visible reply."""
    return get_object_or_404(_thread_starts(), pk=pk)


def replies_to(note: Note, place: str | None) -> Page[Note]:
    """One page, oldest first."""
    return Pager[Note](_replies(note.pk)).page(place, REPLIES_A_PAGE)


def url_showing(note: Note) -> str:
    """The page on which a note is shown at present. It changes as newer notes push this one down."""
    fragment = f"note-{note.pk}"
    if note.parent_id:
        replies = _replies(note.parent_id)
        newer_replies = replies.filter(pk__gt=note.pk)
        if _has_at_least(newer_replies, REPLIES_LISTED):
            place = _place_after(replies, ahead=replies.filter(pk__lt=note.pk), page_size=REPLIES_A_PAGE)
            return url_for("replies", note.parent_id, query={"page": place}, fragment=fragment)

    place = place_of_thread(note)
    if place == FIRST:
        return url_for("run", note.run_id, fragment=fragment)
    return url_for("notes", note.run_id, query={"notes": place}, fragment=fragment)


def place_of_thread(note: Note) -> str:
    """The page of the run's threads that shows the thread which this note starts or replies to."""
    start_id = note.parent_id or note.pk
    starts = _thread_starts().filter(run=note.run_id)
    return _place_after(starts, ahead=starts.filter(pk__gt=start_id), page_size=THREADS_A_PAGE)


def _place_after(notes: NoteQuerySet, *, ahead: NoteQuerySet, page_size: int) -> str:
    """A page of `notes` that shows the first note after those `ahead`. It is the first page wherever that will do."""
    if not _has_at_least(ahead, page_size):
        return FIRST
    # A page is named by the row before it. So cut the list to start at that row, and ask for the page after it.
    last_ahead = ahead.reverse().values_list("pk", flat=True)[0]
    from_last_ahead = notes.exclude(pk__in=ahead.exclude(pk=last_ahead).values("pk"))
    return Pager[Note](from_last_ahead).page(FIRST, 1).next or FIRST


def _has_at_least(notes: NoteQuerySet, count: int) -> bool:
    return notes[count - 1 :].exists()
