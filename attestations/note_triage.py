"""What moderators decide about notes. Each decision is logged, and its mail queued, in the same transaction."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from accounts.decisions import record_decision
from accounts.mail import join_paragraphs, queue_mail
from accounts.models import User
from attestations.models import Note
from backplane.locks import lock_scopes
from backplane.refusal import Refusal


@transaction.atomic
def hide_note(*, note: Note, actor: User, reason: str) -> None:
    _decide(note, "hide", actor, reason, hidden_at=timezone.now(), flagged_at=None)
    _tell_author(note, "hidden", reason)


@transaction.atomic
def restore_note(*, note: Note, actor: User, reason: str) -> None:
    _decide(note, "restore", actor, reason, hidden_at=None)
    _tell_author(note, "restored", reason)


def dismiss_flags(*, note: Note, actor: User, reason: str) -> None:
    _decide(note, "dismiss flags", actor, reason, flagged_at=None)


def reopen_flags(*, note: Note, actor: User, reason: str) -> None:
    _decide(note, "reopen flags", actor, reason, flagged_at=timezone.now())


@transaction.atomic
def _decide(note: Note, action: str, actor: User, reason: str, **changes: datetime | None) -> None:
    lock_scopes(note.run.scope)
    record_decision(actor=actor, action=action, target=note, reason=reason)
    as_the_moderator_saw_it = Note.objects.filter(pk=note.pk, hidden_at=note.hidden_at)
    if not as_the_moderator_saw_it.update(**changes):
        raise Refusal("Another decision on this note came first. Look at it again.")


def _tell_author(note: Note, outcome: str, reason: str) -> None:
    news = f"A moderator has {outcome} your note on {note.run.title}."
    body = join_paragraphs(news, f"Reason: {reason}", note.run.permalink)
    queue_mail(user=note.author, subject=f"Your note was {outcome}", body=body)
