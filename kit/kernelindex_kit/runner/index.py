"""Talking to an index over HTTP."""

import os
import time
from argparse import ArgumentParser
from dataclasses import dataclass
from typing import Any

import httpx
import orjson
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from kernelindex_kit.records.signatures import authorization


class IndexTrouble(Exception):
    """The index could not be reached, or did not answer as an index does."""


class Refused(IndexTrouble):
    """The index said no, so asking again is of no use."""


def add_index_option(parser: ArgumentParser, *, required: bool) -> None:
    default = os.environ.get("KERNELINDEX_URL")
    about = "the index's address (default: $KERNELINDEX_URL)"
    parser.add_argument("--index", default=default, required=required and not default, help=about)


def call(method: str, url: str, **options: Any) -> Any:
    try:
        response = httpx.request(method, url, timeout=30, **options)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise IndexTrouble(f"Cannot reach {url}: {error}") from None
    try:
        reply = response.json()
    except ValueError:
        reply = None
    if response.is_success and isinstance(reply, dict):
        return reply
    detail = reply.get("detail") if isinstance(reply, dict) else None
    trouble = Refused if response.is_client_error else IndexTrouble
    raise trouble(
        str(detail or f"{url} answered {response.status_code} {response.reason_phrase}, not as an index does.")
    )


@dataclass(frozen=True, slots=True)
class Index:
    """An index, as a registered runner sees it."""

    url: str
    key: Ed25519PrivateKey

    def post(self, endpoint: str, document: Any) -> Any:
        path, body = f"/api/runner/{endpoint}", orjson.dumps(document)
        headers = {"Authorization": authorization(self.key, path, body, int(time.time()))}
        return call(
            "POST", self.url.rstrip("/") + path, content=body, headers=headers | {"Content-Type": "application/json"}
        )
