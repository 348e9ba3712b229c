"""Rate limits, counted in the database so that they hold across processes."""

import math
from datetime import timedelta

from django.db import connection
from django.template.defaultfilters import pluralize
from django.utils import timezone

from accounts.models import Spending, User
from backplane.refusal import Refusal

WINDOW = timedelta(hours=1)
PER_HOUR = {"notes": 20, "flags": 20, "reports": 10, "rerun requests": 20, "submissions": 20, "previews": 60}


def lock_user(user: User) -> None:
    """Make this transaction wait for the user's others, so that a double click sees its own first post."""
    assert connection.in_atomic_block
    User.objects.select_for_update(no_key=True).get(pk=user.pk).require_good_standing()


def count_against_limit(*, user: User, action: str) -> None:
    """Count one use of `action`, in the transaction that performs it, or refuse and say when to retry."""
    lock_user(user)
    now, most = timezone.now(), PER_HOUR[action]
    recent = Spending.objects.filter(user=user, action=action, spent_at__gt=now - WINDOW).order_by("-spent_at")
    for oldest in recent[most - 1 : most]:
        seconds = math.ceil((oldest.spent_at + WINDOW - now).total_seconds())
        minutes = math.ceil(seconds / 60)
        message = f"The limit is {most} {action} an hour. Try again in {minutes} minute{pluralize(minutes)}."
        raise Refusal(message, status=429, retry_after=seconds)
    Spending.objects.create(user=user, action=action)
