"""Checking a value against a type, with errors that name the field and the cause."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from kernelindex_kit.records.errors import Problem, RecordError, field_path
from kernelindex_kit.records.values import LARGEST, PATTERN_MEANINGS

T = TypeVar("T")

STRICT = ConfigDict(extra="forbid", strict=True, defer_build=True)
MOST_PROBLEMS = 20

_CAUSES = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "finite_number": "must be a finite number, not NaN or Infinity",
    "dict_type": "must be an object",
    "string_unicode": "is not valid Unicode text",
}
_UNION_BRANCHES = ("constrained-int", "constrained-str", "[key]")


def validate(adapter: TypeAdapter[T], value: Any, path: str = "") -> T:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        details = error.errors(include_url=False)[:MOST_PROBLEMS]
        raise RecordError(*(_problem(detail, path) for detail in details)) from None


def _problem(detail: Mapping[str, Any], path: str) -> Problem:
    context = detail.get("ctx", {})
    if detail["input"] is None and detail["loc"] and detail["type"] != "extra_forbidden":
        cause = "must not be null"
    elif detail["type"] in _CAUSES:
        cause = _CAUSES[detail["type"]]
    elif LARGEST in (context.get("le"), -context.get("ge", 0)):
        cause = "must be smaller than 2^53 in magnitude"
    else:
        message = re.sub(r"^Value error, | after validation", "", re.sub(r"^\w+ should", "must", detail["msg"]))
        cause = PATTERN_MEANINGS.get(context.get("pattern"), message)
    return Problem(cause, field_path([path, *(part for part in detail["loc"] if part not in _UNION_BRANCHES)]))
