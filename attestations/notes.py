"""What members do with notes. None of it touches a run's rank or evidence level."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from statistics import median
from textwrap import indent
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from accounts.limits import count_against_limit, lock_user
from accounts.models import User
from attestations.agreement import check_agreement
from attestations.markup import html_of
from attestations.models import Flag, Note
from backplane.locks import lock_scopes
from backplane.refusal import Refusal
from kernelindex_kit.policy.notices import in_full
from runs.following import tell_followers
from runs.models import Follow, Run

MOST_REPLIES = 50
# The same post within this time is a double click or a retry.
REPEAT_WINDOW = timedelta(minutes=10)
TYPED = ("type", "body", "measured_ns", "gpu", "evidence_url")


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
    note = Note(run=run, author=author, type=type, body=body, measured_ns=measured_ns, gpu=gpu)
    note.evidence_url, note.environment, note.samples_ns = evidence_url, environment or {}, list(samples_ns)
    if samples_ns:
        ends = {"minimumNs": min(samples_ns), "medianNs": median(samples_ns), "maximumNs": max(samples_ns)}
        note.spread = {"count": len(samples_ns), **ends}
    check_agreement(note, confirmed=confirmed)
    with _turn_of(author, run):
        return _repeated(note) or _add(note)


def post_reply(*, parent: Note, author: User, body: str) -> Note:
    run = parent.run
    reply = Note(run=run, author=author, parent=parent, body=body)
    with _turn_of(author, run):
        _require_visible(parent)
        if parent.parent_id:
            raise Refusal("Replies go one level deep. Reply to the attestation instead.")
        if repeated := _repeated(reply):
            return repeated
        if parent.replies.visible().count() >= MOST_REPLIES:
            raise Refusal(f"An attestation takes at most {MOST_REPLIES} replies. Post a note of your own instead.")
        _add(reply)
        # Quoted, so that no line of it can pass for the index's own.
        quoted = indent(body, "> ", lambda _: True)
        text = f"{author} replied to {parent.author}:\n\n{quoted}\n\n{settings.SITE_URL}{reply.get_absolute_url()}"
        if notices := run.standing.notices:
            text += f"\n\nAbout this run: {in_full(notices)}"
        tell_followers(run=run, subject=f"A reply on {run.title}", body=text, but=[author.pk])
        return reply


def edit_note(*, note: Note, author: User, confirmed: bool = False, **typed: Any) -> Note:
    """`typed` holds new values for any of the fields in `TYPED`."""
    _require_author(note, author)
    with _turn_of(author, note.run):
        _require_visible(note)
        changed = {name for name in TYPED if name in typed and typed[name] != getattr(note, name)}
        if changed:
            for name in changed:
                setattr(note, name, typed[name])
            check_agreement(note, confirmed=confirmed or changed <= {"body", "evidence_url"})
            count_against_limit(user=author, action="notes")
            note.html, note.edited_at = html_of(note.body), timezone.now()
            note.save(update_fields=[*changed, "mismatch", "html", "edited_at"])
        return note


def withdraw_note(*, note: Note, author: User) -> Note:
    _require_author(note, author)
    with _turn_of(author, note.run):
        Note.objects.filter(pk=note.pk, withdrawn_at=None).update(withdrawn_at=timezone.now())
    return note


@transaction.atomic
def flag_note(*, note: Note, user: User, reason: str) -> None:
    """A reader flags a note once, or again after it is edited. A flag changes nothing on the page."""
    lock_user(user)
    _require_visible(note)
    if note.author_id == user.pk:
        raise Refusal("This note is your own: edit or withdraw it instead.")
    if note.flags.filter(user=user, created_at__gte=note.edited_at or note.created_at).exists():
        return
    count_against_limit(user=user, action="flags")
    now = timezone.now()
    Flag.objects.update_or_create(note=note, user=user, defaults={"reason": reason, "created_at": now})
    Note.objects.filter(pk=note.pk, flagged_at=None).update(flagged_at=now)


@contextmanager
def _turn_of(author: User, run: Run) -> Iterator[None]:
    """A transaction that waits for the author's others, and for all others that change what is said of the run."""
    with transaction.atomic():
        lock_user(author)
        lock_scopes(run.scope)
        yield


def _repeated(note: Note) -> Note | None:
    """The author's latest note in the same place, if it is recent and says the same."""
    recent = note.author.notes.visible().filter(created_at__gt=note.created_at - REPEAT_WINDOW)
    latest = recent.filter(run=note.run, parent=note.parent).order_by("pk").last()
    return latest if latest and all(getattr(latest, name) == getattr(note, name) for name in TYPED) else None


def _add(note: Note) -> Note:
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
