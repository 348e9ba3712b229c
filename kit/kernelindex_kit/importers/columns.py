"""What each column of a table was taken for, and how a user says otherwise."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from kernelindex_kit.importers.units import metric_of, unit_named
from kernelindex_kit.policy.figures import unit_label
from kernelindex_kit.records.errors import RecordError


class ColumnRole(StrEnum):
    X = "x"
    # Its cells name the implementation that each row measured.
    NAME = "name"
    RESULT = "result"
    IGNORE = "ignore"
    UNCLEAR = "unclear"


CHOSEN_ROLES = (ColumnRole.X, ColumnRole.NAME, ColumnRole.RESULT, ColumnRole.IGNORE)
ANSWERS = "x, name, result, ignore, or a result's unit such as ms"


@dataclass(frozen=True, slots=True)
class Column:
    title: str
    role: ColumnRole
    # A result's unit, where it is known, and the implementation that it measured, where the title names one.
    unit: str = ""
    provider: str = ""
    # Why it is ignored or unclear.
    cause: str = ""
    # In a table of several passes, the one that a result measured. It is part of the workload.
    timed_pass: str = ""

    @property
    def reading(self) -> str:
        """What it was taken for, in words that follow “is”."""
        match self.role:
            case ColumnRole.X:
                return "an x value, which is part of the workload"
            case ColumnRole.NAME:
                return "the names of the implementations"
            case ColumnRole.RESULT:
                return self._result_reading
            case ColumnRole.IGNORE:
                return f"ignored, as {self.cause}"
            case ColumnRole.UNCLEAR:
                return f"unclear, as {self.cause}"

    @property
    def _result_reading(self) -> str:
        whose = self.provider or "the kernel"
        if not self.unit:
            return f"results of {whose}, in a unit that it does not state"
        metric = metric_of(self.unit)
        unit = "µs" if self.unit == "us" else self.unit
        label = unit if metric == "latency" else unit_label(unit)
        best = "highest" if metric == "throughput" else "lowest"
        among = f", among those of the {self.timed_pass} pass" if self.timed_pass else ""
        return f"{metric} of {whose} in {label}, {best} first{among}"


def parse_answers(answers: Iterable[str]) -> dict[str, str]:
    """From “dropout_p=x” and “Ours=GB/s”: each title's role or, for a result, its unit."""
    parsed = {}
    for answer in answers:
        title, _, choice = answer.rpartition("=")
        title, choice = title.strip(), choice.strip()
        if title and choice.lower() in CHOSEN_ROLES:
            parsed[title] = choice.lower()
        elif title and unit_named(choice):
            parsed[title] = choice
        else:
            raise RecordError(f"“{answer[:100]}” must be a column's title, then =, then {ANSWERS}")
    return parsed


def check_answered(answers: Iterable[str], titles: Iterable[str]) -> None:
    """Refuse an answer about a column that no file has. A misspelt title would otherwise be ignored in silence."""
    known = dict.fromkeys(titles)
    for title in answers:
        if title not in known:
            choices = ", ".join(f"“{other}”" for other in list(known)[:20]) or "none"
            raise RecordError(f"There is no column “{title}” to choose a role for. Those that take one: {choices}.")
