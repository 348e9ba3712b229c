"""The bars in a table of runs, drawn to one scale."""

from collections.abc import Sequence
from statistics import median

from django.utils.safestring import SafeString

from backplane.templating import render_cached
from catalog.reads.runs import RunRow
from runs.charts import interval_bar
from runs.models import Run

# A bar is cut off at this many times the median, so that one slow run does not flatten all the others.
LONGEST_BAR = 4


def bars_of(runs: Sequence[RunRow | Run]) -> list[SafeString]:
    """One for each run, in their order."""
    if not runs:
        return []
    typical = median(run.value or 0 for run in runs)
    longest = max(run.high or run.value or 0 for run in runs)
    scale = min(longest, LONGEST_BAR * typical)
    return [_bar(run, scale) for run in runs]


def _bar(run: RunRow | Run, scale: float) -> SafeString:
    value = run.value or 0
    bar = interval_bar(value, run.low, run.high, scale=scale)
    if value > scale:
        return render_cached("catalog/partials/cut_bar.html", bar=bar)
    return bar
