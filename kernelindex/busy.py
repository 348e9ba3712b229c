"""A post that cannot be taken within a few seconds is handed back, with what was typed."""

from collections.abc import Callable

from django.db import connection, transaction
from django.http import HttpRequest
from django.http.response import HttpResponseBase

from kernelindex.errors import unavailable

# How long a post may wait for a thread. It may then wait as long again for a lock.
WAIT_SECONDS = 4
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
# Where the gateway notes how long a request waited for a thread.
QUEUED_SECONDS = "kernelindex.queued_seconds"


class BusyMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if request.method not in SAFE_METHODS and QUEUED_SECONDS in request.META:
            if request.META[QUEUED_SECONDS] > WAIT_SECONDS:
                return unavailable(request)
            if connection.vendor == "sqlite":
                _wait_for_write_lock()
        return self.get_response(request)


def _wait_for_write_lock() -> None:
    """An empty transaction waits for SQLite's lock, and raises if that does not come free.

    The view would wait anew at each of its writes, and some of those fail in silence, such as the count of wrong
    passwords.
    """
    with transaction.atomic():
        pass
