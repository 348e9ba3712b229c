"""The scalar types that manifests are built from."""

import re
from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainValidator, StringConstraints

# RFC 8785 writes numbers as doubles, so anything larger would not survive hashing.
LARGEST = 2**53 - 1
NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": 10**9}

NO_NUL = r"^[^\x00]*$"
TOKEN = r"^[a-z][a-z0-9_]*$"
NAME = r"^[a-z0-9][a-z0-9._-]*$"
SLUG = r"^[a-z0-9][a-z0-9-]*$"
DIGEST = r"^sha256:[0-9a-f]{64}$"
COMMIT = r"^[0-9a-f]{40}$"
PATTERN_MEANINGS = {
    NO_NUL: "must not contain a NUL character",
    TOKEN: "must be lower-case letters, digits and underscores, starting with a letter",
    NAME: "must be lower-case letters, digits, dots, hyphens and underscores",
    SLUG: "must be lower-case letters, digits and hyphens",
    DIGEST: "must be “sha256:” and 64 lower-case hex digits",
    COMMIT: "must be a full commit hash of 40 lower-case hex digits",
}

_DURATION = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,20})?)\s?(ns|us|µs|μs|ms|s)")
_INSTANT = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,30})?)?Z")


def parse_duration(value: Any) -> int:
    """Read integer nanoseconds, or text such as `0.008 ms`, without passing through a float."""
    match = _DURATION.fullmatch(value) if isinstance(value, str) else None
    if match:
        amount, unit = match.groups()
        value = Decimal(amount) * NANOSECONDS[unit]
    elif type(value) not in (int, float):
        raise ValueError("must be whole nanoseconds, or a number and a unit such as “0.008 ms” (ns, us, µs, ms, s)")
    if not 0 <= value <= LARGEST:
        raise ValueError("must be a duration from 0 up to 2^53 nanoseconds")
    if value != int(value):
        raise ValueError("must be a whole number of nanoseconds")
    return int(value)


def _check_instant(text: str) -> str:
    if not _INSTANT.fullmatch(text):
        raise ValueError("must be a UTC instant such as 2026-03-05T08:38:15Z")
    if not 1970 <= datetime.fromisoformat(text).year < 3000:
        raise ValueError("must be between the years 1970 and 2999")
    return text


def _check_interval(ends: list[int]) -> list[int]:
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError("must be two durations, the lower one first")
    return ends


def _as_set(items: list[str]) -> list[str]:
    return sorted(set(items))


Text50 = Annotated[str, StringConstraints(max_length=50, pattern=NO_NUL)]
Text100 = Annotated[str, StringConstraints(max_length=100, pattern=NO_NUL)]
Text200 = Annotated[str, StringConstraints(max_length=200, pattern=NO_NUL)]
Text500 = Annotated[str, StringConstraints(max_length=500, pattern=NO_NUL)]
Text1000 = Annotated[str, StringConstraints(max_length=1000, pattern=NO_NUL)]
Text2000 = Annotated[str, StringConstraints(max_length=2000, pattern=NO_NUL)]
Token = Annotated[str, StringConstraints(max_length=200, pattern=TOKEN)]
Name = Annotated[str, StringConstraints(max_length=200, pattern=NAME)]
Slug = Annotated[str, StringConstraints(max_length=100, pattern=SLUG)]
Digest = Annotated[str, StringConstraints(pattern=DIGEST)]
Commit = Annotated[str, StringConstraints(pattern=COMMIT)]
# An instant is hashed as it was written, so it stays text.
Instant = Annotated[str, AfterValidator(_check_instant)]

Integer = Annotated[int, Field(ge=-LARGEST, le=LARGEST)]
Size = Annotated[int, Field(ge=0, le=LARGEST)]
Count = Annotated[int, Field(gt=0, le=LARGEST)]
# 2.0 becomes 2, as it would on being stored and read back. That also keeps `canonical_json` on its fast path.
_WHOLE_AS_INT = AfterValidator(lambda value: int(value) if value.is_integer() else value)
Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST, allow_inf_nan=False), _WHOLE_AS_INT]
Magnitude = Annotated[float, Field(ge=0, le=LARGEST, allow_inf_nan=False), _WHOLE_AS_INT]
Positive = Annotated[float, Field(gt=0, le=LARGEST, allow_inf_nan=False), _WHOLE_AS_INT]
Ratio = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False), _WHOLE_AS_INT]
Duration = Annotated[int, PlainValidator(parse_duration)]
Interval = Annotated[list[Duration], AfterValidator(_check_interval)]

# For a list whose order and repeats mean nothing, and so must not change a digest.
AS_SET = AfterValidator(_as_set)
