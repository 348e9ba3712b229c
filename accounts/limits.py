"""Rate limits, counted in the database so that they hold across processes."""

import math
from datetime import timedelta

from django.db import connection
from django.template.defaultfilters import pluralize
from django.utils import timezone

from accounts.models import Spending, User
from backplane.refusal import Refusal

WINDOW = timedelta(hours=1)
PER_HOUR = {
    "notes": 20,
    "flags": 20,
    "reports": 10,
    "rerun requests": 20,
    "submissions": 20,
    "previews": 60,
    "supplied files": 120,
}


def lock_user(user: User) -> None:
    """Lock the user's row until the transaction ends, and refuse if they are suspended or deleted.

    One user's writes then run one at a time, so the second half of a double click sees what the first one posted.
    """
    assert connection.in_atomic_block
    locked = User.objects.select_for_update(no_key=True).get(pk=user.pk)
    locked.require_good_standing()


def count_against_limit(*, user: User, action: str) -> None:
    """Count one use of `action`, or refuse and say when to retry. Call it in the transaction that performs it."""
    lock_user(user)
    now = timezone.now()
    limit = PER_HOUR[action]
    recent_uses = Spending.objects.filter(user=user, action=action, spent_at__gt=now - WINDOW)
    latest_times = list(recent_uses.order_by("-spent_at").values_list("spent_at", flat=True)[:limit])
    if len(latest_times) == limit:
        allowed_again_at = latest_times[-1] + WINDOW
        seconds = math.ceil((allowed_again_at - now).total_seconds())
        minutes = math.ceil(seconds / 60)
        message = f"The limit is {limit} {action} an hour. Try again in {minutes} minute{pluralize(minutes)}."
        raise Refusal(message, status=429, retry_after=seconds)
    Spending.objects.create(user=user, action=action)


def forget_old_uses() -> None:
    Spending.objects.filter(spent_at__lt=timezone.now() - WINDOW).delete()
