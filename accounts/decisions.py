"""The log of moderators' decisions."""

from typing import Protocol, runtime_checkable

from django.db import connection, models

from accounts.models import Decision, User
from backplane.refusal import Refusal

LONGEST_REASON = 1000
NOT_YOUR_OWN = "This is your own case, so another moderator or an admin must decide it."


@runtime_checkable
class Case(Protocol):
    """Something in which a user can have a stake, such as their run, their report or their note."""

    def is_own_case_of(self, user: User) -> bool: ...


def is_own_case(*, actor: User, target: models.Model) -> bool:
    return isinstance(target, Case) and target.is_own_case_of(actor)


def record_decision(*, actor: User, action: str, target: models.Model, reason: str, as_owner: bool = False) -> Decision:
    """Log a decision. Call it in the transaction that carries it out, so that neither exists without the other.

    Only an admin may decide their own case. Pass `as_owner` for what any owner may do, such as retracting their run.
    """
    assert connection.in_atomic_block
    own_case = not as_owner and is_own_case(actor=actor, target=target)
    if own_case and not actor.is_superuser:
        raise Refusal(NOT_YOUR_OWN, status=403)
    reason = reason.strip()
    if not 0 < len(reason) <= LONGEST_REASON:
        raise Refusal(f"Give a reason of at most {LONGEST_REASON:,} characters.", status=400)
    return Decision.objects.create(
        actor=actor,
        action=action,
        target_type=target._meta.label_lower,
        target_id=str(target.pk),
        reason=reason,
        own_case=own_case,
    )


def decisions_on(target: models.Model) -> models.QuerySet[Decision]:
    """Newest first."""
    on_target = Decision.objects.filter(target_type=target._meta.label_lower, target_id=str(target.pk))
    return on_target.select_related("actor").order_by("-pk")
