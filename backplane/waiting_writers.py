"""Letting others write between the transactions of a long job. Neither database hands a lock on in order."""

import time
from typing import Any, cast

from django.db import connection

# Beyond this the job goes on, so that a crowd of writers cannot stop it either.
LONGEST_PAUSE_SECONDS = 1
# Time for a writer that has had the lock to ask again, as a post does when it saves its session.
_POLL_SECONDS = 0.05


def yield_to_waiting_writers() -> None:
    """Call it between transactions. It returns at once unless someone waits."""
    deadline = time.monotonic() + LONGEST_PAUSE_SECONDS
    while has_waiting_writers() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def has_waiting_writers() -> bool:
    if connection.vendor == "sqlite":
        return bool(cast(Any, connection).has_waiting_writers())
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
        return cursor.fetchone() is not None
