"""What reading a file takes and gives: the user's `Options`, and a `Reading`."""

import datetime
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from kernelindex_kit.importers.columns import ANSWERS, Column, ColumnRole
from kernelindex_kit.records.entries import Record
from kernelindex_kit.records.errors import Problem, RecordError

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
        self.names = names
        self.unclear = tuple(unclear)
        problems = [
            Problem(f"is {column.reading}; give --column '{column.title}=…' with {ANSWERS}", column.title)
            for column in self.unclear
        ]
        if names:
            unstated = ", nor ".join(_QUESTIONS[name] for name in names)
            problems.append(Problem(f"does not state {unstated}"))
        super().__init__(*problems)


@dataclass(frozen=True, slots=True)
class Options:
    """What the user says of a file, on the command line or the form. Where the file says it too, the file wins."""

    gpu: str = ""
    unit: str = ""
    level: int | None = None
    date: datetime.date | None = None
    # One of `PRECISIONS`.
    precision: str = ""
    # One of `TIMERS`.
    timer: str = ""
    # For a table: by a column's title, its `ColumnRole` or, for a result, its unit. These do overrule the file.
    columns: Mapping[str, str] = field(default_factory=dict)

    def require(self, columns: Iterable[Column] = (), /, **needed: bool) -> None:
        """Raise one `MissingOptions` for all that the user must still say, as in `require(gpu=True, date=not dated)`.

        That is each option that is needed and was not given, and the role of each of `columns` that is unclear.
        """
        missing = [name for name in _QUESTIONS if needed.get(name) and not self._is_given(name)]
        unclear = [column for column in columns if column.role == ColumnRole.UNCLEAR]
        if missing or unclear:
            raise MissingOptions(*missing, unclear=unclear)
        # A day's grace covers every time zone.
        if needed.get("date") and self.date and (self.date - datetime.date.today()).days > 1:
            raise RecordError(f"is given the date {self.date}, which is in the future")

    @property
    def instant(self) -> str:
        """The date, as a run's `observedAt`."""
        return f"{self.date}T00:00:00Z"

    def _is_given(self, name: str) -> bool:
        value = getattr(self, name)
        return bool(value.strip() if isinstance(value, str) else value)


@dataclass(slots=True)
class Reading:
    """What was read from one file or checkout. It is published whole or not at all.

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

    @classmethod
    def refused(cls, name: str, error: RecordError, format: str = "unknown") -> "Reading":
        return cls(name, format, _raising(error))


def _raising(error: RecordError) -> Iterator[Record]:
    """A generator, so that it raises when it is iterated and not when it is called."""
    yield from ()
    raise error
