"""The plot of an operation's results against one size, and the table behind it."""

from functools import partial
from itertools import chain

from catalog.charts.plots import Plot, Point, lay_out
from catalog.charts.scales import WIDEST_LINEAR, Scale
from catalog.reads.runs import GroupRow
from catalog.reads.sweep import Series, Sweep
from catalog.wording.runs import with_notices
from kernelindex_kit.policy.figures import figure

# When the sizes are on a logarithmic scale, results go on one sooner. On a linear scale, the straight line between
# two distant points would pass well above a time that grows in proportion to the size.
WIDEST_BESIDE_LOGARITHMIC = 5


def sweep_plot(sweep: Sweep, chosen: GroupRow) -> Plot:
    points_by_series = [_points(sweep, series, chosen) for series in sweep.series]
    all_points = list(chain.from_iterable(points_by_series))

    x_scale = Scale.fitting([point.x for point in all_points], _size_label, base=2)
    widest = WIDEST_BESIDE_LOGARITHMIC if x_scale.logarithmic else WIDEST_LINEAR
    y_scale = Scale.fitting([point.y for point in all_points], partial(figure, unit=chosen.unit), widest=widest)
    return lay_out(points_by_series, x_scale, y_scale, join="line" if sweep.only_axis_varies else "none")


def sweep_table(sweep: Sweep) -> list[tuple[str, list[str]]]:
    """Each workload, with its result in each series."""
    table = []
    for row in sweep.groups:
        results = [_result(series, row.group) for series in sweep.series]
        table.append((row.group.label, results))
    return table


def _points(sweep: Sweep, series: Series, chosen: GroupRow) -> list[Point]:
    points = []
    for row in sweep.groups:
        group = row.group
        if run := series.runs.get(group.key):
            point = Point(
                x=row.axes[sweep.axis],
                y=run.value or 0,
                url=f"?cohort={group.key}",
                title=f"{group.label}: {_result(series, group)}",
                notices=run.notices,
                is_current=group.key == chosen.key,
            )
            points.append(point)
    return points


def _result(series: Series, group: GroupRow) -> str:
    run = series.runs.get(group.key)
    if not run:
        return figure(None, group.unit)
    return with_notices(figure(run.value, group.unit), run.notices)


def _size_label(size: float) -> str:
    return f"{size:,.10g}"
