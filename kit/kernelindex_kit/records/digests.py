"""Content addresses: SHA-256 over RFC 8785 canonical JSON, or over a file's text."""

import hashlib
import re
from contextlib import suppress
from typing import Any

import orjson
import rfc8785

_WHOLE_FLOAT = re.compile(rb"\.0(?:[,}\]]|$)")
_EXPONENT = re.compile(rb"e[-+]?\d{1,3}(?:[,}\]]|$)")
_OUTSIDE_THE_BMP = re.compile(rb"[\xf0-\xf4]")


def canonical_json(value: Any) -> str:
    """rfc8785 is written in Python, and would take half of a bulk load. Most manifests do not need it."""
    with suppress(orjson.JSONEncodeError):
        quick = orjson.dumps(value, option=orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER)
        if _is_canonical(quick):
            return quick.decode()
    return rfc8785.dumps(value).decode()


def _is_canonical(quick: bytes) -> bool:
    """These are all that orjson may write or sort otherwise than RFC 8785 does. It writes NaN as null."""
    if b"null" in quick or _WHOLE_FLOAT.search(quick) or _EXPONENT.search(quick):
        return False
    return quick.isascii() or not _OUTSIDE_THE_BMP.search(quick)


def text_digest(text: str) -> str:
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def json_digest(value: Any) -> str:
    return text_digest(canonical_json(value))
