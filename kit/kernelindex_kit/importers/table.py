"""CSV as tools write it and as spreadsheets save it again."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile

from kernelindex_kit.importers.limits import MOST_COLUMNS, check_count
from kernelindex_kit.importers.units import unit_named
from kernelindex_kit.records.errors import Problem, RecordError

Row = tuple[int, list[str]]

_SEPARATORS = ",;\t|"
_MOST_TITLE_ROWS = 30
_NUMBER = re.compile(r"[-+]?([0-9]{1,30}([.,][0-9]{0,40})?|[.,][0-9]{1,40})([eE][-+]?[0-9]{1,2})?")
_NUMERIC_START = re.compile(r"[-+]?[.,]?\d")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,'’\s][0-9]{3})+([.,][0-9]+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


@dataclass(frozen=True, slots=True)
class Table:
    header: list[str]
    rows: list[Row]
    separator: str

    def filled(self, at: int) -> list[str]:
        return [cells[at] for _, cells in self.rows if not is_blank(cells[at])]

    def check_decimal_marks(self, columns: Iterable[int]) -> None:
        """After this, a comma in one of these columns' numbers is known to be a decimal comma."""
        cells = [(row[at], line, at) for at in columns for line, row in self.rows]
        doubtful = [entry for entry in cells if _GROUPED.fullmatch(entry[0]) and not is_number(entry[0])]
        # Semicolons go with decimal commas, and other separators with decimal points.
        usual, other = (",", ".") if self.separator == ";" else (".", ",")
        unusual = [entry for entry in cells if other in entry[0] and is_number(entry[0])]
        mixed = any(usual in cell and is_number(cell) for cell, _, _ in cells)
        if mixed or all(_THOUSANDS.fullmatch(cell) for cell, _, _ in unusual):
            doubtful += unusual
        if doubtful:
            cell, line, at = doubtful[0]
            cause = f"“{cell}” may hold a thousands mark; write every number without one, and with one decimal mark"
            raise RecordError(Problem(cause, self.header[at], line))


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def number(cell: str, column: str) -> float:
    if not is_number(cell):
        raise RecordError(Problem(f"must be a plain number, not “{cell[:50]}”", column))
    return float(cell.replace(",", "."))


def is_blank(cell: str) -> bool:
    """Whether a cell is one of the ways of saying that there is no value."""
    return cell.lower() in {"", "-", "nan", "inf", "-inf", "na", "n/a", "#n/a", "none", "null", "oom"}


def setting(cell: str) -> float | bool | str:
    return number(cell, "") if is_number(cell) else {"true": True, "false": False}.get(cell.lower(), cell)


def read_table(text: str, most_cells: int) -> Table | None:
    """None where the text has no row of names above a row with numbers."""
    headers = [(row, separator) for separator in _SEPARATORS if (row := _find_header(text, separator))]
    if not headers:
        return None
    (start, header), separator = min(headers, key=lambda found: (found[0][0], -len(found[0][1])))
    check_count(text.count(separator) + text.count("\n"), most_cells, "cells in a table")
    _check_one_header_row(start, header, _rows(text, separator))
    rows = [(line, cells) for line, cells in _rows(text, separator) if line > start and cells != header]
    width = max(at for at, name in enumerate(header, 1) if name)
    check_count(width, MOST_COLUMNS, "columns")
    for line, cells in rows:
        if len(cells) < width or any(cells[width:]):
            raise RecordError(Problem(f"must have the {width} cells of the header on line {start}", line=line))
    return Table(header[:width], [(line, cells[:width]) for line, cells in rows], separator)


def _check_one_header_row(start: int, header: list[str], rows: Iterator[Row]) -> None:
    """A row of units under the titles would be taken for the header."""
    above = next((cells for line, cells in takewhile(lambda row: row[0] < start, rows) if line == start - 1), [])
    units = [cell for cell in header if unit_named(cell.strip("()[]"))]
    if units and len(_named(above)) >= len(header):
        cause = f"needs one header row, with each unit in its column's title, as in “Triton ({units[0].strip('()[]')})”"
        raise RecordError(Problem(cause, line=start))


def _find_header(text: str, separator: str) -> Row | None:
    """A title above a line such as “2026-03-05, run 3” looks like a header too, until a likelier one follows."""
    header: Row | None = None
    last_line = 0
    with suppress(RecordError):
        for (line, cells), (_, below) in pairwise(islice(_rows(text, separator), _MOST_TITLE_ROWS)):
            if header and _holds_results(cells):
                break
            if _heads(cells, below, is_first=not last_line):
                stands_apart = line > last_line + 1 and not any(map(is_blank, _named(cells)))
                if not header or stands_apart or len(_named(cells)) > len(_named(header[1])):
                    header = line, cells
            last_line = line
    return header


def _heads(cells: list[str], below: list[str], *, is_first: bool) -> bool:
    named = _named(cells)
    # A provider may be called “128”, but further down a row with a number in it is data.
    numbers = [cell for cell in named if is_number(cell)]
    has_only_names = not numbers or (is_first and all(map(str.isdecimal, numbers)) and named[0] not in numbers)
    return len(named) > 1 and has_only_names and len(below) > 1 and any(map(_NUMERIC_START.match, below))


def _holds_results(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if is_number(cell)]
    return len(numbers) > 1 or not all(map(str.isdecimal, numbers))


def _named(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            # Pasted text can have Markdown's fences, and a rule of dashes under its header.
            if any(cell.strip("-") for cell in cells) and not cells[0].startswith("```"):
                yield reader.line_num, cells
    except csv.Error as error:
        raise RecordError(Problem(f"is not valid CSV: {error}", line=reader.line_num)) from None
