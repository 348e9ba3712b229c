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
    """RFC 8785 text.

    The rfc8785 package is written in Python, and would take half the time of a bulk load. orjson writes the same text
    for most manifests, so it is tried first.
    """
    with suppress(orjson.JSONEncodeError):
        text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS | orjson.OPT_STRICT_INTEGER)
        if _is_canonical(text):
            return text.decode()
    return rfc8785.dumps(value).decode()


def _is_canonical(text: bytes) -> bool:
    """Whether orjson's text is free of the four things in which it can differ from RFC 8785."""
    # orjson writes NaN as null, 1 as 1.0 if it is a float, and exponents in its own way.
    if b"null" in text or _WHOLE_FLOAT.search(text) or _EXPONENT.search(text):
        return False
    # It sorts keys by UTF-8 and the RFC by UTF-16, which agree within the Basic Multilingual Plane.
    return text.isascii() or not _OUTSIDE_THE_BMP.search(text)


def text_digest(text: str) -> str:
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def json_digest(value: Any) -> str:
    return text_digest(canonical_json(value))
