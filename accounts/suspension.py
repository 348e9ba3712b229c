"""Suspending a user: they can still sign in and read, but cannot post, and what they posted is hidden."""

from django.db import transaction
from django.utils import timezone

from accounts.decisions import record_decision
from accounts.mail import join_paragraphs, queue_mail
from accounts.models import User
from backplane.locks import lock_scopes
from backplane.refusal import Refusal
from backplane.stamps import CATALOG


def suspend_user(*, user: User, actor: User, reason: str) -> None:
    _decide(user, actor, reason, suspend=True)


def lift_suspension(*, user: User, actor: User, reason: str) -> None:
    _decide(user, actor, reason, suspend=False)


@transaction.atomic
def _decide(user: User, actor: User, reason: str, *, suspend: bool) -> None:
    if user == actor or (user.is_staff and not actor.is_superuser):
        raise Refusal("Only another admin can decide on a member of staff.", status=403)
    # Their posts can be on any page, so this is a change to the catalog.
    lock_scopes(CATALOG)
    unchanged = User.objects.filter(pk=user.pk, suspended_at__isnull=suspend)
    if not unchanged.update(suspended_at=timezone.now() if suspend else None):
        raise Refusal(f"{user} is {'already' if suspend else 'not'} suspended.")
    action = "suspend" if suspend else "lift suspension"
    decision = record_decision(actor=actor, action=action, target=user, reason=reason)
    subject = "Your account is suspended" if suspend else "Your account is no longer suspended"
    body = join_paragraphs(f"{subject}.", f"Reason: {decision.reason}")
    queue_mail(user=user, subject=subject, body=body)
