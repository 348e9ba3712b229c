"""YAML as plain values, within the limits and with no repeated key. The parser also finds the line of a field."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import yaml

from kernelindex_kit.importers.documents import (
    LocatedDocument,
    MappingWithRepeat,
    check_nesting,
    checked_items,
    mapping_of,
)
from kernelindex_kit.importers.limits import MIB, MOST_YAML_ALIASES, MOST_YAML_VALUES, check_count
from kernelindex_kit.records.errors import Problem, RecordError

_LONGEST_SEARCHED = 4 * MIB
_SCALAR_PATTERNS = {
    "null": r"|~|null|Null|NULL",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?(([0-9]+\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+|\.(inf|Inf|INF|nan|NaN|NAN))",
    "merge": "<<",
}


class _Loader(yaml.CSafeLoader):
    """Reads scalars as JSON does, so that a timestamp stays as written, `1e-5` is a number and `010` is not 8."""

    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_checked_mapping(self, node: yaml.MappingNode) -> dict[Any, Any]:
        # Keys are checked as written, since a merge (`<<`) repeats keys on purpose.
        keys = mapping_of([(str(key.value), None) for key, _ in node.value])
        if isinstance(keys, MappingWithRepeat):
            return keys
        return self.construct_mapping(node, deep=True)


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.construct_checked_mapping)
for _tag, _pattern in _SCALAR_PATTERNS.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(rf"(?:{_pattern})\Z"), None)


def yaml_documents(text: str) -> Iterator[LocatedDocument]:
    try:
        first_lines = _check_limits(text)
        documents = list(yaml.load_all(text, _Loader))
    except (yaml.YAMLError, ValueError, KeyError, AttributeError, TypeError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"is not valid YAML: {getattr(error, 'problem', error)}"
        raise RecordError(Problem(cause, line=mark.line + 1 if mark else None)) from None
    is_one_document = len(documents) == 1
    for line, document in zip(first_lines, documents, strict=True):
        if document is not None:
            yield from checked_items(document, None if is_one_document else line)


def _check_limits(text: str) -> list[int]:
    """Before anything is built, and counting each alias at its full size. Gives the first line of each document."""
    first_lines: list[int] = []
    values_by_anchor: dict[str | None, int] = {}
    # Each collection that has begun and not ended: its anchor, and the count of values before it.
    open_collections: list[tuple[str | None, int]] = []
    values = 0
    aliases = 0
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.DocumentStartEvent):
            first_lines.append(event.start_mark.line + 1 if event.start_mark else 1)
        elif isinstance(event, yaml.AliasEvent):
            aliases += 1
            values += values_by_anchor.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            # A long text counts as many values, or an alias could repeat it at no cost.
            values_by_anchor[event.anchor] = 1 + len(event.value) // 200
            values += values_by_anchor[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            # An alias to a collection from inside it would repeat without end.
            values_by_anchor[event.anchor] = MOST_YAML_VALUES
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before = open_collections.pop()
            values_by_anchor[anchor] = values - values_before
        check_nesting(len(open_collections))
        check_count(aliases, MOST_YAML_ALIASES, "YAML aliases")
        check_count(values, MOST_YAML_VALUES, "YAML values, with aliases expanded")
    return first_lines


def add_lines(error: RecordError, text: str) -> RecordError:
    """Give each problem in a file of one document the line of its field. JSON is read as YAML, which keeps lines."""
    if all(problem.line or not problem.path for problem in error.problems):
        return error
    if len(text) > _LONGEST_SEARCHED or sum(text.count(mark) for mark in ",\n[{") > MOST_YAML_VALUES:
        return error
    try:
        root = yaml.compose(text.replace("\t", " "), _Loader)
    except yaml.YAMLError:
        return error
    problems = [replace(problem, line=problem.line or _line_of(root, problem.path)) for problem in error.problems]
    return RecordError(*problems)


def _line_of(node: yaml.Node | None, path: str) -> int | None:
    """The line of the field or, where it is missing, of the nearest object around it."""
    line = None
    for part in re.findall(r"[^.\[\]]+", path):
        child = _child(node, part)
        if not child:
            break
        key, node = child
        line = key.start_mark.line + 1
    return line


def _child(node: yaml.Node | None, name: str) -> tuple[yaml.Node, yaml.Node] | None:
    """The key and the value of a field. An item of a list is its own key."""
    if isinstance(node, yaml.SequenceNode) and name.isdecimal() and int(name) < len(node.value):
        item = node.value[int(name)]
        return item, item
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            if key.value == name:
                return key, value
    return None
