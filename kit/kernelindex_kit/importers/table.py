"""CSV as tools write it and as spreadsheets save it again."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from kernelindex_kit.importers.limits import MOST_COLUMNS, check_count
from kernelindex_kit.importers.units import unit_named
from kernelindex_kit.records.errors import Problem, RecordError

# A row's line number, and its cells.
type NumberedRow = tuple[int, list[str]]

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 30
_NUMBER = re.compile(r"[-+]?([0-9]{1,30}([.,][0-9]{0,40})?|[.,][0-9]{1,40})([eE][-+]?[0-9]{1,2})?")
_NUMERIC_START = re.compile(r"[-+]?[.,]?\d")
_BLANKS = {"", "-", "nan", "inf", "-inf", "na", "n/a", "#n/a", "none", "null", "oom"}
# Digits in groups of three, such as 1,234,567 or 1 234.5.
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,'’\s][0-9]{3})+([.,][0-9]+)?")
# Such as 1,234, which could be a little over one or a little over a thousand.
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


class _Cell(NamedTuple):
    text: str
    line: int
    column: str


@dataclass(frozen=True, slots=True)
class Table:
    header: list[str]
    rows: list[NumberedRow]
    separator: str

    def filled(self, position: int) -> list[str]:
        return [cells[position] for _, cells in self.rows if not is_blank(cells[position])]

    def check_decimal_marks(self, positions: Iterable[int]) -> None:
        """After this, a comma in one of these columns' numbers is known to be a decimal comma."""
        cells = []
        for position in positions:
            cells += [_Cell(row[position], line, self.header[position]) for line, row in self.rows]
        doubtful = [cell for cell in cells if _GROUPED.fullmatch(cell.text) and not is_number(cell.text)]

        # Semicolons go with decimal commas, and other separators with decimal points.
        usual_mark, other_mark = (",", ".") if self.separator == ";" else (".", ",")
        with_other_mark = [cell for cell in cells if other_mark in cell.text and is_number(cell.text)]
        has_usual_mark = any(usual_mark in cell.text and is_number(cell.text) for cell in cells)
        if has_usual_mark or all(_THOUSANDS.fullmatch(cell.text) for cell in with_other_mark):
            doubtful += with_other_mark

        if doubtful:
            text, line, column = doubtful[0]
            cause = f"“{text}” may hold a thousands mark; write every number without one, and with one decimal mark"
            raise RecordError(Problem(cause, column, line))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def number(cell: str, column: str) -> float:
    if not is_number(cell):
        raise RecordError(Problem(f"must be a plain number, not “{cell[:50]}”", column))
    return float(cell.replace(",", "."))


def is_blank(cell: str) -> bool:
    """Whether a cell is one of the ways of saying that there is no value."""
    return cell.lower() in _BLANKS


def setting(cell: str) -> float | bool | str:
    """A cell that describes the workload, as the type that it looks like."""
    if is_number(cell):
        return number(cell, "")
    if cell.lower() in ("true", "false"):
        return cell.lower() == "true"
    return cell


def read_table(text: str, most_cells: int) -> Table | None:
    """None where the text has no row of names above a row with numbers."""
    found = _likeliest_header(text)
    if not found:
        return None
    header_line, header, separator = found
    check_count(text.count(separator) + text.count("\n"), most_cells, "cells in a table")
    _check_one_header_row(header_line, header, _rows(text, separator))
    # Files that were joined repeat their header.
    rows = [(line, cells) for line, cells in _rows(text, separator) if line > header_line and cells != header]
    width = max(position for position, name in enumerate(header, 1) if name)
    check_count(width, MOST_COLUMNS, "columns")
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            raise RecordError(Problem(f"must have the {width} cells of the header on line {header_line}", line=line))
    return Table(header[:width], [(line, cells[:width]) for line, cells in rows], separator)


class _Header(NamedTuple):
    line: int
    cells: list[str]
    separator: str


def _likeliest_header(text: str) -> _Header | None:
    """Each separator is tried. The header that comes first wins, and then the one with the most cells."""
    headers = []
    for separator in _SEPARATORS:
        if header := _find_header(text, separator):
            headers.append(header)
    return min(headers, key=lambda header: (header.line, -len(header.cells)), default=None)


def _check_one_header_row(header_line: int, header: list[str], rows: Iterator[NumberedRow]) -> None:
    """A row of units under the titles would be taken for the header."""
    above: list[str] = []
    for line, cells in rows:
        if line == header_line - 1:
            above = cells
        if line >= header_line - 1:
            break
    units = [cell.strip("()[]") for cell in header if unit_named(cell.strip("()[]"))]
    if units and len(_non_empty(above)) >= len(header):
        cause = f"needs one header row, with each unit in its column's title, as in “Triton ({units[0]})”"
        raise RecordError(Problem(cause, line=header_line))


def _find_header(text: str, separator: str) -> _Header | None:
    """A caption can look like a header, so a later row replaces it if it has more names or follows a blank line."""
    header: _Header | None = None
    previous_line = 0
    first_rows = islice(_rows(text, separator), _MOST_TITLE_ROWS)
    with suppress(RecordError):
        for (line, cells), (_, below) in pairwise(first_rows):
            if header and _holds_results(cells):
                break
            if _could_be_header(cells, below, is_first=previous_line == 0):
                titles = _non_empty(cells)
                stands_apart = line > previous_line + 1 and not any(is_blank(title) for title in titles)
                if not header or stands_apart or len(titles) > len(_non_empty(header.cells)):
                    header = _Header(line, cells, separator)
            previous_line = line
    return header


def _could_be_header(cells: list[str], below: list[str], *, is_first: bool) -> bool:
    titles = _non_empty(cells)
    if len(titles) < 2 or len(below) < 2:
        return False
    if not any(_NUMERIC_START.match(cell) for cell in below):
        return False
    numbers = [title for title in titles if is_number(title)]
    if not numbers:
        return True
    # A provider may be called “128”, but further down a row with a number in it is data.
    return is_first and all(title.isdecimal() for title in numbers) and not is_number(titles[0])


def _holds_results(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if is_number(cell)]
    return len(numbers) > 1 or not all(cell.isdecimal() for cell in numbers)


def _non_empty(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _rows(text: str, separator: str) -> Iterator[NumberedRow]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            # Pasted text can have Markdown's fences, and a rule of dashes under its header.
            has_content = any(cell.strip("-") for cell in cells)
            if has_content and not cells[0].startswith("```"):
                yield reader.line_num, cells
    except csv.Error as error:
        raise RecordError(Problem(f"is not valid CSV: {error}", line=reader.line_num)) from None
