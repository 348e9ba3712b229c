"""How cached pages learn of a change.

A scope is a part of the data: the catalog, or one run's notes and reruns. Its stamp is a number that changes whenever
the scope does. A view names the scopes that it shows, and its reply is reused while their stamps stay the same.
The database renews the stamps, as each model's `shown_on` tells it to.
"""

import secrets
from collections.abc import Callable
from functools import wraps
from typing import Concatenate

from django.db import connection
from django.http import HttpRequest

# Every cached page depends on it: runs, ranks, levels, and the names of people and sources.
CATALOG = "catalog"

_SEEN = "kernelindex.stamps"


def mark_stale(scope: str) -> None:
    """Make the pages of a scope stale when no row has changed. A writer of rows never needs it."""
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO backplane_stamp (scope, value) VALUES (%s, %s)"
            " ON CONFLICT (scope) DO UPDATE SET value = excluded.value",
            [scope, _new_value()],
        )


def read_stamps(*scopes: str) -> dict[str, int]:
    """A scope that has never changed has the stamp 0."""
    stamps = dict.fromkeys(scopes, 0)
    placeholders = ", ".join(["%s"] * len(scopes))
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT scope, value FROM backplane_stamp WHERE scope IN ({placeholders})", scopes)
        stamps.update(cursor.fetchall())
    if stamps.get(CATALOG) == 0:
        # The table is new or has been emptied, so nothing that was read before can be trusted.
        stamps[CATALOG] = _new_value()
    return stamps


def cacheable[**P, R](view: Callable[Concatenate[HttpRequest, P], R]) -> Callable[Concatenate[HttpRequest, P], R]:
    """Let the anonymous reply of a view be reused until the catalog, or a scope that it `depends_on`, changes."""

    @wraps(view)
    def stamped(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> R:
        request.META[_SEEN] = read_stamps(CATALOG)
        return view(request, *args, **kwargs)

    return stamped


def depends_on(request: HttpRequest, *scopes: str) -> None:
    """Call it before reading what the scopes cover: a stamp read afterwards could be newer than the page."""
    seen = stamps_of(request)
    if not seen:
        return
    unread = [scope for scope in scopes if scope not in seen]
    if unread:
        seen.update(read_stamps(*unread))


def do_not_cache(request: HttpRequest) -> None:
    """For a page that has turned out to depend on the time of day."""
    request.META.pop(_SEEN, None)


def stamps_of(request: HttpRequest) -> dict[str, int] | None:
    """The stamps that the reply is being drawn under, or None if it must not be cached."""
    return request.META.get(_SEEN)


def _new_value() -> int:
    """Random, not counted, so that a restored backup cannot arrive at a stamp that a cache has seen."""
    return secrets.randbits(62) + 1
