"""The plot of a group's record time, falling in steps as new runs beat it."""

from datetime import UTC, datetime, timedelta
from functools import partial

from catalog.charts.plots import Plot, Point, lay_out
from catalog.charts.scales import Scale
from catalog.reads.runs import RunRow
from catalog.wording.runs import with_notices
from kernelindex_kit.policy.figures import figure

# Record times that were all set within this come from one batch of measurements, whose order means nothing.
SHORTEST_HISTORY = timedelta(minutes=10)
# A history up to this long has the time of day on its ticks.
LONGEST_WITH_HOURS = timedelta(days=3)


def record_history_plot(history: list[RunRow], unit: str) -> Plot | None:
    """`history` has the newest run first. None if it is too short to be worth a plot."""
    if not history:
        return None
    newest, oldest = history[0], history[-1]
    if newest.observed_at - oldest.observed_at < SHORTEST_HISTORY:
        return None

    points = [_point(run, unit, is_current=run is newest) for run in reversed(history)]
    x_scale = _time_scale(oldest.observed_at, newest.observed_at)
    y_scale = Scale.fitting([point.y for point in points], partial(figure, unit=unit))
    return lay_out([points], x_scale, y_scale, join="step")


def _point(run: RunRow, unit: str, *, is_current: bool) -> Point:
    result = with_notices(figure(run.value, unit), run.notices)
    return Point(
        x=run.observed_at.timestamp(),
        y=run.value or 0,
        url=run.url,
        title=f"{run.observed}: {run.implementation_title}, {result}",
        notices=run.notices,
        is_current=is_current,
    )


def _time_scale(start: datetime, end: datetime) -> Scale:
    """In seconds, with ticks at the start, the middle and the end."""
    date_format = "%Y-%m-%d" if end - start > LONGEST_WITH_HOURS else "%m-%d %H:%M"
    first, last = start.timestamp(), end.timestamp()
    middle = (first + last) / 2
    ticks = [(at, datetime.fromtimestamp(at, UTC).strftime(date_format)) for at in (first, middle, last)]
    margin = (last - first) / 25
    return Scale(first - margin, last + margin, logarithmic=False, ticks=ticks)
