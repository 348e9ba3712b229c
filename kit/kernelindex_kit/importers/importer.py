"""What an importer is: a way to recognise a format, and a way to read it. `formats` lists them all."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kernelindex_kit.importers.columns import Column
from kernelindex_kit.importers.documents import LocatedDocument
from kernelindex_kit.importers.kernelbench_checkout import Checkouts
from kernelindex_kit.importers.reading import MissingOptions, Options
from kernelindex_kit.importers.table import Table
from kernelindex_kit.importers.trace_companions import Companions
from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.entries import Record
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.validation import MOST_PROBLEMS


@dataclass(frozen=True, slots=True)
class InputFile:
    """The file that an importer is reading."""

    path: Path
    # What the user said that the file may not. `options.require` asks for what is needed.
    options: Options
    # For a format that refers to other files. Open them only through `tree`, which keeps an upload within its limits.
    tree: FileTree
    checkouts: Checkouts
    companions: Companions
    # How many rows were left out, by the reason. `convert_rows` fills it.
    skipped: Counter[str] = field(default_factory=Counter)
    # What the user should know, though it is no fault.
    remarks: set[str] = field(default_factory=set)
    # For a table, what its importer's `read_columns` gave.
    columns: Mapping[int, Column] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class TableImporter:
    """For CSV, with any of the usual separators."""

    # The format's name, as users see it.
    format: str
    recognises: Callable[[Table], bool]
    read: Callable[[Table, InputFile], Iterable[Record]]
    # Only for a format whose columns are named by the user: what each is taken for, by its position.
    read_columns: Callable[[Table, Options], Mapping[int, Column]] | None = None


@dataclass(frozen=True, slots=True)
class ReportImporter:
    """For a file that is one JSON or YAML object."""

    format: str
    recognises: Callable[[dict[str, Any]], bool]
    read: Callable[[dict[str, Any], InputFile], Iterable[Record]]


@dataclass(frozen=True, slots=True)
class SequenceImporter:
    """For a file of like objects: JSON Lines, a JSON list or YAML documents. `recognises` is shown the first."""

    format: str
    recognises: Callable[[dict[str, Any]], bool]
    read: Callable[[Iterable[LocatedDocument], InputFile], Iterable[Record]]


Importer = TableImporter | ReportImporter | SequenceImporter


def convert_rows[Row](
    rows: Iterable[tuple[int | str | None, Row]], convert: Callable[[Row], Bundle | str], skipped: Counter[str]
) -> Iterator[Bundle]:
    """Each row comes with its line number or its field path, which errors then name.

    `convert` gives a row's bundle, or the reason for skipping the row. It raises `RecordError` for a bad row. Reading
    goes on after that, so that one error lists the problems of many rows.
    """
    problems: list[Problem] = []
    for location, row in rows:
        line = location if isinstance(location, int) else None
        path = location if isinstance(location, str) else ""
        try:
            converted = convert(row)
        except MissingOptions:
            raise
        except RecordError as error:
            problems += error.at_line(line).under(path).problems
            if len(problems) >= MOST_PROBLEMS:
                break
            continue
        if isinstance(converted, str):
            skipped[converted] += 1
        elif not problems:
            yield replace(converted, line=line) if line else converted
    if problems:
        raise RecordError(*problems)
