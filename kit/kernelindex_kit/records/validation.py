"""Checking a value against a type, with errors that name the field and the cause."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from kernelindex_kit.records.errors import Problem, RecordError, field_path
from kernelindex_kit.records.values import LARGEST, PATTERN_MEANINGS

STRICT = ConfigDict(extra="forbid", strict=True, defer_build=True)
MOST_PROBLEMS = 20

_CAUSES = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "finite_number": "must be a finite number, not NaN or Infinity",
    "dict_type": "must be an object",
    "string_unicode": "is not valid Unicode text",
}
# Pydantic puts these in an error's location, although they are not fields.
_NOT_FIELDS = ("constrained-int", "constrained-str", "[key]")


def validate[T](adapter: TypeAdapter[T], value: Any, path: str = "") -> T:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        details = error.errors(include_url=False)[:MOST_PROBLEMS]
        problems = [Problem(_cause(detail), _location(detail, path)) for detail in details]
        raise RecordError(*problems) from None


def _location(detail: Mapping[str, Any], path: str) -> str:
    fields = [part for part in detail["loc"] if part not in _NOT_FIELDS]
    return field_path([path, *fields])


def _cause(detail: Mapping[str, Any]) -> str:
    """Pydantic's message in the index's words."""
    if detail["input"] is None and detail["loc"] and detail["type"] != "extra_forbidden":
        return "must not be null"
    if detail["type"] in _CAUSES:
        return _CAUSES[detail["type"]]
    constraints = detail.get("ctx", {})
    if constraints.get("le") == LARGEST or constraints.get("ge") == -LARGEST:
        return "must be smaller than 2^53 in magnitude"
    if constraints.get("pattern") in PATTERN_MEANINGS:
        return PATTERN_MEANINGS[constraints["pattern"]]
    message = re.sub(r"^\w+ should", "must", detail["msg"])
    return re.sub(r"^Value error, | after validation", "", message)
