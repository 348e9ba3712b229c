"""What surrounds every request, cached or not: its id, its log line and its metrics."""

import logging
import re
import secrets
import time
from collections.abc import Callable

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from backplane.connection import drop_if_closed_by_server
from kernelindex.logs import request_id
from kernelindex.metrics import count_request

log = logging.getLogger("kernelindex.request")
_PROXY_ID = re.compile(r"[\w.=-]{8,100}", re.ASCII)


class ObservingMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        started = time.perf_counter()
        request_id.set(_id_of(request))
        drop_if_closed_by_server()
        response = self.get_response(request)
        response["X-Request-ID"] = request_id.get()
        seconds = time.perf_counter() - started
        # A cached page and a static file never reach the URL table.
        route = f"/{request.resolver_match.route}" if request.resolver_match else "unrouted"
        count_request(route, response.status_code, seconds)
        if log.isEnabledFor(logging.INFO):
            _log_request(request, response.status_code, seconds)
        return response


def _id_of(request: HttpRequest) -> str:
    """A proxy's id is kept, so that its log and ours can be matched."""
    given: str = request.META.get("HTTP_X_REQUEST_ID", "")
    return given if _PROXY_ID.fullmatch(given) else secrets.token_hex(8)


def _log_request(request: HttpRequest, status: int, seconds: float) -> None:
    """No query string is logged, and the formatters take the keys out of paths."""
    fields = {"method": request.method, "path": request.path, "status": status, "ms": round(seconds * 1000, 2)}
    log.info("%s %s %s", request.method, request.path, status, extra={"fields": fields})
