"""JSON and JSON Lines as plain values, within the limits and with no repeated key."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from kernelindex_kit.importers.limits import MOST_NESTING, check_count, over_count
from kernelindex_kit.records.errors import Problem, RecordError, field_path

# A document, after its location: its line; for an item of a list, its field path; or None if it is the whole file.
type LocatedDocument = tuple[int | str | None, Any]

_LEVELS = "levels of nesting"
_NOT_SPACE = re.compile(r"\S")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


class MappingWithRepeat(dict[Any, Any]):
    """A mapping that was written with a key twice. It is refused once the whole document can give its path."""

    repeated_key: Any


def mapping_of(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    mapping = dict(pairs)
    if len(mapping) == len(pairs):
        return mapping
    counts = Counter(key for key, _ in pairs)
    with_repeat = MappingWithRepeat(mapping)
    with_repeat.repeated_key = max(counts, key=counts.__getitem__)
    return with_repeat


_DECODER = json.JSONDecoder(object_pairs_hook=mapping_of)


def json_documents(text: str) -> Iterator[LocatedDocument]:
    """One value, or several in a row, whether or not each keeps to one line."""
    line = 1
    start = end = 0
    while found := _NOT_SPACE.search(text, end):
        is_first = end == 0
        line += text.count("\n", start, found.start())
        start = found.start()
        document, end = _decode(text, start, line)
        is_whole_file = is_first and not _NOT_SPACE.search(text, end)
        if is_whole_file and text.count("\n", start, end):
            # Its first line would say nothing. `add_lines` finds the line of each field that is wrong.
            yield from checked_items(document, None)
        else:
            yield from checked_items(document, line)


def _decode(text: str, start: int, line: int) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends."""
    try:
        document, end = _DECODER.raw_decode(text, start)
        if _SURROGATE_ESCAPE.search(text, start, end):
            # Encoding fails if a surrogate lacks its other half.
            json.dumps(document, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON at column {error.colno}: {error.msg}"
        raise RecordError(Problem(cause, line=error.lineno)) from None
    except RecursionError:
        raise over_count(MOST_NESTING, _LEVELS) from None
    except ValueError:
        cause = "holds half a Unicode character, or a number too long to read"
        raise RecordError(Problem(cause, line=line)) from None
    return document, end


def checked_items(document: Any, line: int | None) -> Iterator[LocatedDocument]:
    """The items of a document that is a list, and otherwise the document itself."""
    _check_structure(document, line)
    if isinstance(document, list):
        for index, item in enumerate(document):
            yield f"[{index}]", item
    else:
        yield line, document


def check_nesting(depth: int) -> None:
    check_count(depth, MOST_NESTING, _LEVELS)


def _check_structure(document: Any, line: int | None) -> None:
    """Refuse deep nesting and repeated keys. It goes level by level, since the depth is not yet known to be safe."""
    values = [document]
    depth = 0
    while containers := [value for value in values if isinstance(value, dict | list)]:
        depth += 1
        check_nesting(depth)
        values = []
        for container in containers:
            if isinstance(container, MappingWithRepeat):
                raise RecordError(Problem("is a duplicate key", field_path(_path_to_repeat(document)), line))
            values += container.values() if isinstance(container, dict) else container


def _path_to_repeat(value: Any, depth: int = 0) -> list[Any]:
    if isinstance(value, MappingWithRepeat):
        return [value.repeated_key]
    if isinstance(value, dict | list) and depth < MOST_NESTING:
        children = value.items() if isinstance(value, dict) else enumerate(value)
        for key, child in children:
            if path := _path_to_repeat(child, depth + 1):
                return [key, *path]
    return []
