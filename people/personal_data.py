"""All that the index holds about one person: giving it to them, and removing it."""

from typing import Any

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.hashers import make_password
from django.db.models import F
from django.utils import timezone

from accounts.decisions import decisions_on
from accounts.models import DELETED_PREFIX, ApiToken, Mail, Spending, User
from attestations.erasure import erase_posts
from backplane.refusal import Refusal
from runs.models import Follow
from runs.publishing.lock import catalog_lock
from submissions.personal_data import erase_submissions, submissions_data

_ACCOUNT_FIELDS = (
    "username",
    "email",
    "first_name",
    "last_name",
    "date_joined",
    "last_login",
    "suspended_at",
    "wants_mail",
)
_NOTE_FIELDS = (
    "id",
    "run",
    "parent",
    "type",
    "body",
    "measured_ns",
    "gpu",
    "evidence_url",
    "samples_ns",
    "environment",
    "created_at",
    "edited_at",
    "withdrawn_at",
    "hidden_at",
)
_REPORT_FIELDS = (
    "reference",
    "run",
    "category",
    "body",
    "evidence_url",
    "created_at",
    "state",
    "outcome",
    "decided_at",
)


def personal_data(user: User) -> dict[str, Any]:
    """Secrets are left out, and so is who moderated or flagged them."""
    lists: dict[str, Any] = {
        "addresses": EmailAddress.objects.filter(user=user).values("email", "verified"),
        "connected_accounts": SocialAccount.objects.filter(user=user).values("provider", "uid", "extra_data"),
        "second_factors": Authenticator.objects.filter(user=user).values("type", "created_at", "last_used_at"),
        "tokens": user.tokens.values("name", "scopes", "created_at", "last_used_at", "revoked_at"),
        "notes": user.notes.values(*_NOTE_FIELDS),
        "flags": user.flags.values("note", "reason", "created_at"),
        "reports": user.reports.values(*_REPORT_FIELDS),
        "submissions": submissions_data(user),
        "runs": user.runs.values("id", "digest"),
        "reruns": user.reruns.values("id", "run", "state", "requested_at"),
        "supplied_files": user.supplied_files.values("digest", "file_name"),
        "follows": user.follows.values("run", operation_slug=F("operation__slug")),
        "decisions_on_account": decisions_on(user).values("action", "reason", "made_at"),
    }
    data: dict[str, Any] = {"account": {name: getattr(user, name) for name in _ACCOUNT_FIELDS}}
    for name, rows in lists.items():
        data[name] = list(rows)
    return data


def delete_account(*, user: User) -> None:
    """Published runs, verdicts and the log of decisions stay whole. They then point to an empty row."""
    with catalog_lock():
        other_admins = User.objects.filter(is_superuser=True).exclude(pk=user.pk)
        if user.is_superuser and not other_admins.exists():
            raise Refusal("You are this index's only admin. Make another with `kernelindex createsuperuser` first.")
        # This locks the user's row, so a post that is under way either ends before the erasure or is refused.
        User.objects.filter(pk=user.pk).update(
            username=f"{DELETED_PREFIX}{user.pk}",
            password=make_password(None),
            last_login=None,
            deleted_at=timezone.now(),
            email="",
            first_name="",
            last_name="",
            is_active=False,
            is_staff=False,
            is_superuser=False,
        )
        erase_submissions(user=user)
        erase_posts(user=user)
        user.reruns.clear()
        user.groups.clear()
        for model in (EmailAddress, SocialAccount, Authenticator, ApiToken, Follow, Mail, Spending):
            model.objects.filter(user=user).delete()
