"""Requests that skip a proxy: health probes, and any that come through fewer proxies than the settings say."""

import logging
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest
from django.http.response import HttpResponseBase

log = logging.getLogger(__name__)

PROBES = ("/healthz", "/readyz", "/metrics")


class ProxyMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        # A probe names the host by whatever address it reaches it at, and no reply to one depends on that.
        if request.path in PROBES:
            request.META["HTTP_HOST"] = "localhost"
        forwarded = request.META.get("HTTP_X_FORWARDED_FOR")
        if forwarded:
            request.META["HTTP_X_FORWARDED_FOR"] = _padded(forwarded)
        return self.get_response(request)


def _padded(forwarded: str) -> str:
    """The client is found by counting proxies back from the end. Where there are too few, it is the first address."""
    addresses = forwarded.split(",")
    missing = settings.TRUSTED_PROXY_COUNT - len(addresses)
    if missing <= 0:
        return forwarded
    log.warning(
        "KERNELINDEX_PROXY_COUNT is %d, but a request came through %d. With too many, clients can pose as others.",
        settings.TRUSTED_PROXY_COUNT,
        len(addresses),
    )
    padding = [addresses[0]] * missing
    return ",".join(padding + addresses)
