"""JSON, JSON Lines and YAML as plain values, within the limits and with no repeated key."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import yaml

from kernelindex_kit.importers.limits import MIB, MOST_NESTING, MOST_YAML_ALIASES, MOST_YAML_VALUES, check_count
from kernelindex_kit.records.errors import Problem, RecordError, field_path

# A document with its line; or, for an item of a list, its field path; or None where it is the whole file.
Placed = tuple[int | str | None, Any]

_LONGEST_SEARCHED = 4 * MIB
_NEXT = re.compile(r"\S")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


class _Repeating(dict[Any, Any]):
    key: Any


def _mapping(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        mapping = _Repeating(mapping)
        mapping.key = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return mapping


_DECODER = json.JSONDecoder(object_pairs_hook=_mapping)


def json_documents(text: str) -> Iterator[Placed]:
    """One value, or several in a row, whether or not each keeps to one line."""
    line, start, end = 1, 0, 0
    while found := _NEXT.search(text, end):
        line += text.count("\n", start, found.start())
        first, start = not end, found.start()
        try:
            document, end = _DECODER.raw_decode(text, start)
            if _SURROGATE_ESCAPE.search(text, start, end):
                json.dumps(document, ensure_ascii=False).encode()
        except json.JSONDecodeError as error:
            raise RecordError(
                Problem(f"is not valid JSON at column {error.colno}: {error.msg}", line=error.lineno)
            ) from None
        except RecursionError:
            _check_nesting(MOST_NESTING + 1)
        except ValueError:
            raise RecordError(
                Problem("holds half a Unicode character, or a number too long to read", line=line)
            ) from None
        alone = first and not _NEXT.search(text, end)
        yield from _placed(document, None if alone and text.count("\n", start, end) else line)


class _Loader(yaml.CSafeLoader):
    """Reads scalars as JSON does, so that a timestamp stays as written, `1e-5` is a number and `010` is not 8."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_keyed(self, node: yaml.MappingNode) -> dict[Any, Any]:
        written = _mapping([(str(key.value), None) for key, _ in node.value])
        return written if isinstance(written, _Repeating) else self.construct_mapping(node, deep=True)


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_keyed)
for _tag, _pattern in {
    "null": r"|~|null|Null|NULL",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+|\.(inf|Inf|INF|nan|NaN|NAN))",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)


def yaml_documents(text: str) -> Iterator[Placed]:
    try:
        lines = _measure_yaml(text)
        documents = list(yaml.load_all(text, _Loader))
    except (yaml.YAMLError, ValueError, KeyError, AttributeError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"is not valid YAML: {getattr(error, 'problem', error)}"
        raise RecordError(Problem(cause, line=mark.line + 1 if mark else None)) from None
    for line, document in zip(lines, documents, strict=True):
        if document is not None:
            yield from _placed(document, line if len(lines) > 1 else None)


def _measure_yaml(text: str) -> list[int]:
    """Check the limits before anything is built, counting each alias at its full size. Gives each document's line."""
    lines: list[int] = []
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    values = aliases = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.DocumentStartEvent):
            lines.append(event.start_mark.line + 1 if event.start_mark else 1)
        elif isinstance(event, yaml.AliasEvent):
            aliases += 1
            values += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            # A long text counts as many values, or an alias could repeat it at no cost.
            sizes[event.anchor] = 1 + len(event.value) // 200
            values += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes[event.anchor] = MOST_YAML_VALUES
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        _check_nesting(len(opened))
        check_count(aliases, MOST_YAML_ALIASES, "YAML aliases")
        check_count(values, MOST_YAML_VALUES, "YAML values, with aliases expanded")
    return lines


def with_lines(error: RecordError, text: str) -> RecordError:
    """Give each problem in a file of one document the line of its field. JSON is read as YAML, which keeps lines."""
    too_long = len(text) > _LONGEST_SEARCHED or sum(map(text.count, ",\n[{")) > MOST_YAML_VALUES
    if too_long or all(problem.line or not problem.path for problem in error.problems):
        return error
    try:
        root = yaml.compose(text.replace("\t", " "), _Loader)
    except yaml.YAMLError:
        return error
    return RecordError(*(replace(p, line=p.line or _line_of(root, p.path)) for p in error.problems))


def _line_of(node: yaml.Node | None, path: str) -> int | None:
    """Of the field, or of the nearest object around it."""
    line = None
    for part in re.findall(r"[^.\[\]]+", path):
        if isinstance(node, yaml.SequenceNode) and part.isdecimal() and int(part) < len(node.value):
            key = node = node.value[int(part)]
        elif isinstance(node, yaml.MappingNode) and (pair := next((p for p in node.value if p[0].value == part), None)):
            key, node = pair
        else:
            break
        line = key.start_mark.line + 1
    return line


def _placed(document: Any, line: int | None) -> Iterator[Placed]:
    level, depth = [document], 0
    while level := [value for value in level if isinstance(value, dict | list)]:
        depth += 1
        _check_nesting(depth)
        if _Repeating in map(type, level):
            raise RecordError(Problem("is a duplicate key", field_path(_repeated_key(document)), line))
        level = [item for value in level for item in (value.values() if isinstance(value, dict) else value)]
    if isinstance(document, list):
        yield from ((f"[{index}]", item) for index, item in enumerate(document))
    else:
        yield line, document


def _repeated_key(value: Any, depth: int = 0) -> list[Any]:
    if isinstance(value, _Repeating):
        return [value.key]
    if isinstance(value, dict | list) and depth < MOST_NESTING:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if path := _repeated_key(item, depth + 1):
                return [key, *path]
    return []


def _check_nesting(depth: int) -> None:
    check_count(depth, MOST_NESTING, "levels of nesting")
