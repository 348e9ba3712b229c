"""Suspending a user: they can still sign in and read, but cannot post, and what they posted is hidden."""

from django.db import transaction
from django.utils import timezone

from accounts.decisions import record_decision
from accounts.mail import join_paragraphs, queue_mail
from accounts.models import User
from backplane.locks import lock_scopes
from backplane.refusal import Refusal
from backplane.stamps import CATALOG


@transaction.atomic
def suspend_user(*, user: User, actor: User, reason: str) -> None:
    _begin_decision(user, actor)
    not_suspended = User.objects.filter(pk=user.pk, suspended_at__isnull=True)
    if not not_suspended.update(suspended_at=timezone.now()):
        raise Refusal(f"{user} is already suspended.")
    decision = record_decision(actor=actor, action="suspend", target=user, reason=reason)
    _tell(user, "Your account is suspended", decision.reason)


@transaction.atomic
def lift_suspension(*, user: User, actor: User, reason: str) -> None:
    _begin_decision(user, actor)
    suspended = User.objects.filter(pk=user.pk, suspended_at__isnull=False)
    if not suspended.update(suspended_at=None):
        raise Refusal(f"{user} is not suspended.")
    decision = record_decision(actor=actor, action="lift suspension", target=user, reason=reason)
    _tell(user, "Your account is no longer suspended", decision.reason)


def _begin_decision(user: User, actor: User) -> None:
    if user == actor or (user.is_staff and not actor.is_superuser):
        raise Refusal("Only another admin can decide on a member of staff.", status=403)
    # Their posts can be on any page, so this is a change to the catalog.
    lock_scopes(CATALOG)


def _tell(user: User, news: str, reason: str) -> None:
    queue_mail(user=user, subject=news, body=join_paragraphs(f"{news}.", f"Reason: {reason}"))
