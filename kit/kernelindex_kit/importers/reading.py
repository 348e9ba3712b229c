"""What every importer takes and gives."""

import datetime
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from kernelindex_kit.importers.columns import ANSWERS, Column, ColumnRole
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.entries import Record
from kernelindex_kit.records.errors import Problem, RecordError, field_path
from kernelindex_kit.records.validation import MOST_PROBLEMS

Row = TypeVar("Row")

PRECISIONS = ("fp32", "fp16", "bf16")
TIMERS = {
    "cuda-events": (
        "CUDA events, L2 cache flushed (KernelBench since December 2025; older FlashInfer-Bench and SOL-ExecBench)"
    ),
    "cuda-events-warm": "CUDA events, warm cache (older KernelBench)",
    "cupti": "CUPTI (FlashInfer-Bench since February 2026; SOL-ExecBench since April 2026)",
    "do-bench": "Triton do_bench",
    "host-time": "Host clock",
    "unknown": "I do not know: compare these runs only with each other",
}
_QUESTIONS = {
    "gpu": "the GPU that it was measured on (--gpu)",
    "unit": "the unit of its numbers (--unit, such as ms, MB or GB/s)",
    "level": "its KernelBench level (--level)",
    "precision": "the precision that it was timed in (--precision fp32, fp16 or bf16)",
    "date": "the date of the measurement (--date YYYY-MM-DD)",
}


class MissingOptions(RecordError):
    """The file leaves something unsaid: the fields of `Options` in `names`, or the role of the `unclear` columns."""

    def __init__(self, *names: str, unclear: Iterable[Column] = ()) -> None:
        self.names, self.unclear = names, tuple(unclear)
        problems = [
            Problem(f"is {column.reading}; give --column '{column.title}=…' with {ANSWERS}", column.title)
            for column in self.unclear
        ]
        if names:
            problems.append(Problem("does not state " + ", nor ".join(_QUESTIONS[name] for name in names)))
        super().__init__(*problems)


@dataclass(frozen=True, slots=True)
class Options:
    """What a file may not say for itself."""

    gpu: str = ""
    unit: str = ""
    level: int | None = None
    date: datetime.date | None = None
    # One of `PRECISIONS`.
    precision: str = ""
    # One of `TIMERS`.
    timer: str = ""
    # By title, a table's column's `ColumnRole` or, for a result, its unit. Only these can overrule a file.
    columns: Mapping[str, str] = field(default_factory=dict)

    def require(self, columns: Iterable[Column] = (), /, **needed: bool) -> None:
        """Ask at once for every option that is needed and was not given, and about every column that is unclear."""
        missing = [name for name in _QUESTIONS if needed.get(name) and not str(getattr(self, name) or "").strip()]
        unclear = [column for column in columns if column.role == ColumnRole.UNCLEAR]
        if missing or unclear:
            raise MissingOptions(*missing, unclear=unclear)
        # A day's grace covers every time zone.
        if needed.get("date") and self.date and (self.date - datetime.date.today()).days > 1:
            raise RecordError(f"is given the date {self.date}, which is in the future")

    @property
    def instant(self) -> str:
        return f"{self.date}T00:00:00Z"


@dataclass(slots=True)
class Reading:
    """One file or checkout, published whole or not at all.

    `records` is lazy and is read once. It raises `RecordError` for bad input, and fills `skipped` and
    `remarks` as it goes.
    """

    name: str
    format: str
    records: Iterable[Record]
    skipped: Counter[str] = field(default_factory=Counter)
    # What its sender should know, though it is no fault.
    remarks: set[str] = field(default_factory=set)
    # How a table's columns were read, where their titles are the sender's own.
    columns: list[Column] = field(default_factory=list)


def convert_rows(
    rows: Iterable[tuple[int | str | None, Row]], convert: Callable[[Row], Bundle | str], skipped: Counter[str]
) -> Iterator[Bundle]:
    """Rows come with their line or their field path. `convert` gives a row's bundle, or the reason that it has none.

    Reading goes on after a bad row, so that one error lists the problems of many.
    """
    problems: list[Problem] = []
    for place, row in rows:
        line, path = (None, place) if isinstance(place, str) else (place, "")
        try:
            result = convert(row)
        except MissingOptions:
            raise
        except RecordError as error:
            problems += [replace(p, path=field_path([path, p.path])) for p in error.at_line(line).problems]
            if len(problems) >= MOST_PROBLEMS:
                break
        else:
            if isinstance(result, str):
                skipped[result] += 1
            elif not problems:
                yield replace(result, line=line) if line else result
    if problems:
        raise RecordError(*problems)
