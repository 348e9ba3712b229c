"""The charts of an operation's page, and the scale of a table's bars."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from html import escape
from statistics import median

from django.utils.safestring import SafeString, mark_safe

from catalog.plots import WIDEST_LINEAR, Point, Scale, plot
from catalog.reads.runs import Entry, GroupLine, Holder
from catalog.reads.survey import Surveyed
from catalog.reads.sweep import Plotted, Sweep
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.notices import in_brief
from runs.charts import interval_bar
from runs.models import Run

# A bar is cut off at this many times the median, so that one slow run does not flatten all the others.
LONGEST_BAR = 4
WIDEST_BESIDE_LOGARITHMIC = 5
# In seconds. Records closer than this come from one batch of measurements, in whatever order it ran.
SHORTEST_HISTORY = 600


def bars(runs: Sequence[Entry | Run]) -> list[SafeString]:
    values = [run.value or 0 for run in runs]
    scale = min(max(run.high or run.value or 0 for run in runs), LONGEST_BAR * median(values)) if runs else 0
    drawn = (interval_bar(value, run.low, run.high, scale=scale) for run, value in zip(runs, values, strict=True))
    return [
        mark_safe(f'<div class="cut">{bar}</div>') if value > scale else bar
        for bar, value in zip(drawn, values, strict=True)
    ]


@dataclass(frozen=True, slots=True)
class Chart:
    svg: SafeString
    # Which scales are logarithmic, as a sentence.
    scales: str
    # What a flag on a point means, if any has one.
    cautions: str
    # The rows of the table behind it.
    rows: str = ""


def sweep_chart(sweep: Sweep, chosen: GroupLine) -> Chart:
    series = [
        [_sweep_point(one, runs[one.group.key], sweep.axis, chosen) for one in sweep.groups if one.group.key in runs]
        for _, runs in sweep.series
    ]
    points = [point for line in series for point in line]
    x = Scale.fitting([point.x for point in points], _size, base=2)
    # With only the sizes logarithmic, a line between far points would pass well above a time that grows in step.
    widest = WIDEST_BESIDE_LOGARITHMIC if x.logarithmic else WIDEST_LINEAR
    y = Scale.fitting([point.y for point in points], partial(figure, unit=chosen.unit), widest=widest)
    svg = plot(series, x, y, "line" if sweep.controlled else "")
    return Chart(svg, _scales(x, y), _cautions(points), _sweep_rows(sweep, chosen.unit))


def _sweep_point(one: Surveyed, run: Plotted | Holder, axis: str, chosen: GroupLine) -> Point:
    group = one.group
    title = f"{group.label}: {_result(run, group.unit)}"
    return Point(one.axes[axis], run.value or 0, f"?cohort={group.key}", title, group.key == chosen.key, _flagged(run))


def _sweep_rows(sweep: Sweep, unit: str) -> SafeString:
    """A template would take longer over these cells than over all the rest of the page."""
    rows = []
    for one in sweep.groups:
        results = (_result(runs.get(one.group.key), unit) for _, runs in sweep.series)
        cells = "".join(f'<td class="num">{escape(result)}</td>' for result in results)
        rows.append(f'<tr><th scope="row">{escape(one.group.label)}</th>{cells}</tr>')
    return mark_safe("".join(rows))


def record_chart(history: list[Entry], unit: str) -> Chart | None:
    """`history` has the newest record first."""
    points = [
        Point(
            run.observed_at.timestamp(),
            run.value or 0,
            f"/runs/{run.id}",
            f"{run.observed}: {run.implementation_title}, {_result(run, unit)}",
            run is history[0],
            _flagged(run),
        )
        for run in reversed(history)
    ]
    first, last = points[0].x, points[-1].x
    if last - first < SHORTEST_HISTORY:
        return None
    margin, layout = (last - first) / 25, "%Y-%m-%d" if last - first > 3 * 86400 else "%m-%d %H:%M"
    ticks = [(at, f"{datetime.fromtimestamp(at, UTC):{layout}}") for at in (first, (first + last) / 2, last)]
    x = Scale(first - margin, last + margin, False, ticks)
    y = Scale.fitting([point.y for point in points], partial(figure, unit=unit))
    return Chart(plot([points], x, y, "step"), _scales(x, y), _cautions(points))


def _result(run: Plotted | Holder | None, unit: str) -> str:
    if run is None:
        return figure(None, unit)
    number = figure(run.value, unit)
    return f"{number} ({in_brief(run.notices)})" if run.notices else number


def _flagged(run: Plotted | Holder) -> bool:
    return any(notice.tone != "plain" for notice in run.notices)


def _cautions(points: Sequence[Point]) -> str:
    if any(point.flagged for point in points):
        return "A number marked “!” is in doubt, and the table below says why."
    return ""


def _size(size: float) -> str:
    return f"{size:,.10g}"


def _scales(x: Scale, y: Scale) -> str:
    if x.logarithmic and y.logarithmic:
        return "Both scales are logarithmic."
    if x.logarithmic or y.logarithmic:
        return f"The {'horizontal' if x.logarithmic else 'vertical'} scale is logarithmic."
    return ""
