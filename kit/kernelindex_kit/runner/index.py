"""Talking to an index over HTTP."""

import ipaddress
import os
import ssl
import time
from argparse import ArgumentParser
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from typing import Any

import httpx
import orjson
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from kernelindex_kit.records.signatures import authorization

_TRY_AGAIN = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class IndexTrouble(Exception):
    """The index could not be reached, or did not answer as an index does."""


class Refused(IndexTrouble):
    """The index said no, so asking again is of no use."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def add_index_option(parser: ArgumentParser) -> None:
    default = os.environ.get("KERNELINDEX_URL")
    about = "the index's address (default: the one that it has joined, or $KERNELINDEX_URL)"
    parser.add_argument("--index", default=default, help=about)


def require_private_connection(url: str) -> None:
    """Whoever could change the index's answers could choose the code that this machine runs."""
    if not (url.lower().startswith("https://") or _is_plain_loopback(url)):
        raise IndexTrouble("The index's address must start with https://. Plain HTTP is only for this machine itself.")


def _is_plain_loopback(url: str) -> bool:
    try:
        address = httpx.URL(url)
        return address.scheme == "http" and (
            address.host == "localhost" or ipaddress.ip_address(address.host).is_loopback
        )
    except (ValueError, httpx.InvalidURL):
        return False


@cache
def _trusting(ca_file: str | None) -> ssl.SSLContext:
    """Loading the authorities takes the CPU for a while, and a heartbeat may fall inside a timed call."""
    if not ca_file:
        return httpx.create_ssl_context()
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise OSError(f"{ca_file}: is not a certificate in PEM form: {error.strerror}") from None


def call(method: str, url: str, *, ca_file: str | None = None, **options: Any) -> Any:
    # A proxy would take plain HTTP off this machine.
    may_use_proxy = not _is_plain_loopback(url)
    try:
        response = httpx.request(method, url, timeout=30, verify=_trusting(ca_file), trust_env=may_use_proxy, **options)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise IndexTrouble(f"Cannot reach {url}: {error}") from None
    try:
        reply = response.json()
    except ValueError:
        reply = None
    if response.is_success and isinstance(reply, dict):
        return reply
    detail = reply.get("detail") if isinstance(reply, dict) else None
    if not detail:
        # A proxy may answer 403 or 404 for an index that is restarting.
        raise IndexTrouble(f"{url} answered {response.status_code} {response.reason_phrase}, not as an index does.")
    if response.is_client_error and response.status_code not in _TRY_AGAIN:
        raise Refused(str(detail), response.status_code)
    raise IndexTrouble(str(detail))


@dataclass(frozen=True, slots=True)
class Index:
    """An index, as a runner sees it."""

    url: str
    key: Ed25519PrivateKey
    # The authority that signed the index's certificate, where that is not a public one.
    ca_file: str | None = None

    def post(self, endpoint: str, document: Any) -> Any:
        path = f"/api/runner/{endpoint}"
        body = orjson.dumps(document)
        headers = {
            "Authorization": authorization(self.key, path, body, int(time.time())),
            "Content-Type": "application/json",
        }
        return call("POST", self.url.rstrip("/") + path, ca_file=self.ca_file, content=body, headers=headers)
