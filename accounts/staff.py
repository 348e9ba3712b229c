"""The Moderators group, and what only an admin decides about a user."""

from allauth.mfa.models import Authenticator
from django.contrib.auth.models import Group, Permission
from django.db import transaction

from accounts.decisions import record_decision
from accounts.models import User

# The right to change a model lets a moderator decide on it. No moderation screen edits anything.
MODERATORS_READ = ["accounts.decision", "reruns.runner", "runs.source"]
MODERATORS_DECIDE = [
    "accounts.user",
    "attestations.note",
    "attestations.report",
    "reruns.rerun",
    "runs.artifact",
    "runs.run",
    "runs.verdict",
    "submissions.submission",
]


def moderators_group() -> Group:
    """The group, made if it is missing, with exactly the rights above."""
    group, _ = Group.objects.get_or_create(name="Moderators")
    may_view = [_permission("view", model) for model in MODERATORS_READ + MODERATORS_DECIDE]
    may_decide = [_permission("change", model) for model in MODERATORS_DECIDE]
    group.permissions.set(may_view + may_decide)
    return group


def _permission(verb: str, model: str) -> Permission:
    app, name = model.split(".")
    return Permission.objects.get_by_natural_key(f"{verb}_{name}", app, name)


@transaction.atomic
def appoint_moderator(*, user: User, actor: User, reason: str) -> None:
    record_decision(actor=actor, action="appoint moderator", target=user, reason=reason)
    user.groups.add(moderators_group())
    User.objects.filter(pk=user.pk).update(is_staff=True)


@transaction.atomic
def remove_moderator(*, user: User, actor: User, reason: str) -> None:
    record_decision(actor=actor, action="remove moderator", target=user, reason=reason)
    user.groups.remove(moderators_group())
    # An admin stays on the staff.
    User.objects.filter(pk=user.pk).update(is_staff=user.is_superuser)


@transaction.atomic
def remove_second_factor(*, user: User, actor: User, reason: str) -> None:
    record_decision(actor=actor, action="remove second factor", target=user, reason=reason)
    Authenticator.objects.filter(user=user).delete()
