"""What members do with notes. None of it touches a run's rank or evidence level."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from statistics import median
from textwrap import indent
from typing import Any

from django.db import transaction
from django.utils import timezone

from accounts.limits import count_against_limit, lock_user
from accounts.mail import join_paragraphs
from accounts.models import User
from attestations.agreement import check_agreement
from attestations.markup import html_of
from attestations.models import Flag, Note
from backplane.links import absolute
from backplane.locks import lock_scopes
from backplane.refusal import Refusal
from kernelindex_kit.policy.notices import in_full
from runs.following import tell_followers
from runs.models import Follow, Run

MOST_REPLIES = 50
# The same post within this time is a double click or a retry.
REPEAT_WINDOW = timedelta(minutes=10)
EDITABLE_FIELDS = ("type", "body", "measured_ns", "gpu", "evidence_url")


def post_attestation(
    *,
    run: Run,
    author: User,
    type: str,
    body: str,
    measured_ns: int | None = None,
    gpu: str = "",
    evidence_url: str = "",
    samples_ns: Sequence[float] = (),
    environment: Mapping[str, Any] | None = None,
    confirmed: bool = False,
) -> Note:
    """The same post again, within `REPEAT_WINDOW`, gives the first one back."""
    note = Note(
        run=run,
        author=author,
        type=type,
        body=body,
        measured_ns=measured_ns,
        gpu=gpu,
        evidence_url=evidence_url,
        environment=environment or {},
        samples_ns=list(samples_ns),
        spread=_spread(samples_ns),
    )
    check_agreement(note, confirmed=confirmed)
    with _locked(author, run):
        return _recent_duplicate(note) or _add(note)


def post_reply(*, parent: Note, author: User, body: str) -> Note:
    run = parent.run
    reply = Note(run=run, author=author, parent=parent, body=body)
    with _locked(author, run):
        _require_visible(parent)
        if parent.parent_id:
            raise Refusal("Replies go one level deep. Reply to the attestation instead.")
        if duplicate := _recent_duplicate(reply):
            return duplicate
        if parent.replies.visible().count() >= MOST_REPLIES:
            raise Refusal(f"An attestation takes at most {MOST_REPLIES} replies. Post a note of your own instead.")
        _add(reply)
        _announce_reply(reply, parent)
        return reply


def edit_note(*, note: Note, author: User, confirmed: bool = False, **typed: Any) -> Note:
    """`typed` holds new values for any of the fields in `EDITABLE_FIELDS`."""
    _require_author(note, author)
    with _locked(author, note.run):
        _require_visible(note)
        changed = {name for name in EDITABLE_FIELDS if name in typed and typed[name] != getattr(note, name)}
        if not changed:
            return note
        for name in changed:
            setattr(note, name, typed[name])
        # Its author has confirmed the finding before, so only a change to that needs confirming again.
        finding_is_unchanged = changed <= {"body", "evidence_url"}
        check_agreement(note, confirmed=confirmed or finding_is_unchanged)
        count_against_limit(user=author, action="notes")
        note.html = html_of(note.body)
        note.edited_at = timezone.now()
        note.save(update_fields=[*changed, "mismatch", "html", "edited_at"])
        return note


def withdraw_note(*, note: Note, author: User) -> Note:
    _require_author(note, author)
    with _locked(author, note.run):
        Note.objects.filter(pk=note.pk, withdrawn_at=None).update(withdrawn_at=timezone.now())
    return note


@transaction.atomic
def flag_note(*, note: Note, user: User, reason: str) -> None:
    """A reader flags a note once, or again after it is edited. A flag changes nothing on the page."""
    lock_user(user)
    _require_visible(note)
    if note.author_id == user.pk:
        raise Refusal("This note is your own: edit or withdraw it instead.")
    last_changed_at = note.edited_at or note.created_at
    if note.flags.filter(user=user, created_at__gte=last_changed_at).exists():
        return
    count_against_limit(user=user, action="flags")
    now = timezone.now()
    Flag.objects.update_or_create(note=note, user=user, defaults={"reason": reason, "created_at": now})
    Note.objects.filter(pk=note.pk, flagged_at=None).update(flagged_at=now)


@contextmanager
def _locked(author: User, run: Run) -> Iterator[None]:
    """A transaction that holds the author's lock and the run's, always taken in that order."""
    with transaction.atomic():
        lock_user(author)
        lock_scopes(run.scope)
        yield


def _recent_duplicate(note: Note) -> Note | None:
    """The author's latest note in the same place, if it is recent and says the same."""
    recent = note.author.notes.visible().filter(created_at__gt=note.created_at - REPEAT_WINDOW)
    latest = recent.filter(run=note.run, parent=note.parent).order_by("pk").last()
    if latest and all(getattr(latest, name) == getattr(note, name) for name in EDITABLE_FIELDS):
        return latest
    return None


def _spread(samples_ns: Sequence[float]) -> dict[str, float]:
    if not samples_ns:
        return {}
    return {
        "count": len(samples_ns),
        "minimumNs": min(samples_ns),
        "medianNs": median(samples_ns),
        "maximumNs": max(samples_ns),
    }


def _announce_reply(reply: Note, parent: Note) -> None:
    run = parent.run
    # Every line is quoted, blank ones too, so that none can pass for the index's own words.
    quoted = indent(reply.body, "> ", predicate=lambda _line: True)
    paragraphs = [f"{reply.author} replied to {parent.author}:", quoted, absolute(reply.get_absolute_url())]
    if run.standing.notices:
        paragraphs.append(f"About this run: {in_full(run.standing.notices)}")
    body = join_paragraphs(*paragraphs)
    tell_followers(run=run, subject=f"A reply on {run.title}", body=body, but=[reply.author_id])


def _add(note: Note) -> Note:
    """Its author starts to follow the run, and so hears of replies."""
    count_against_limit(user=note.author, action="notes")
    note.html = html_of(note.body)
    note.save()
    Follow.objects.get_or_create(user=note.author, run=note.run)
    return note


def _require_author(note: Note, user: User) -> None:
    if note.author_id != user.pk:
        raise Refusal("Only its author can change a note.", status=403)


def _require_visible(note: Note) -> None:
    if not Note.objects.visible().filter(pk=note.pk).exists():
        raise Refusal("That note has been withdrawn or hidden.")
