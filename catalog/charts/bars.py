"""The bars in a table of runs, drawn to one scale."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from catalog.reads.runs import RunRow
from runs.charts import interval_bar
from runs.models import Run

# A bar is cut off at this many times the median, so that one slow run does not flatten all the others.
LONGEST_BAR = 4


class Bar(NamedTuple):
    svg: str
    is_cut: bool


def bars_of(runs: Sequence[RunRow | Run]) -> list[Bar]:
    """One for each run, in their order."""
    if not runs:
        return []
    values = [run.value or 0 for run in runs]
    longest = max(run.high or run.value or 0 for run in runs)
    scale = min(longest, LONGEST_BAR * median(values))
    return [
        Bar(interval_bar(value, run.low, run.high, scale=scale), is_cut=value > scale)
        for run, value in zip(runs, values, strict=True)
    ]
