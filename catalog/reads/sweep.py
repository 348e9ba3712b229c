"""A sweep: an operation's results as one size grows, under the conditions of the chosen group."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from catalog.reads.operation_groups import GROUPS_AT_ONCE, SEED_AXIS, OperationGroup
from catalog.reads.runs import BriefRun
from catalog.reads.tables import Column, Table
from kernelindex_kit.policy.notices import Notice
from runs.models import Run

MOST_SERIES = 5
# A line needs this many sizes. With fewer, it is more telling to plot all the groups as loose points.
SHORTEST_LINE = 3


@dataclass(slots=True)
class SweepRun:
    """The run behind a point."""

    group: str
    value: float
    implementation: str
    implementation_title: Annotated[str, Column("implementation__title")]
    notices: Annotated[list[Notice], Column("standing__notices")]


@dataclass(frozen=True, slots=True)
class Series:
    name: str
    # By the keys of their groups.
    runs: Mapping[str, SweepRun | BriefRun]


@dataclass(frozen=True, slots=True)
class Sweep:
    axis: str
    # Every axis that could be swept instead, this one included.
    axes: list[str]
    only_axis_varies: bool
    # In order of their size along the axis.
    groups: list[OperationGroup]
    series: list[Series]


_TOP_RUNS = Table(SweepRun, Run.objects.filter(standing__rank__lte=MOST_SERIES).order_by("standing__rank", "pk"))


def sweep_of(all_groups: list[OperationGroup], chosen: OperationGroup, requested_axis: str | None) -> Sweep | None:
    """None when no size varies. Unless the reader has asked for an axis, it takes the one with the longest line."""
    alike = [row for row in all_groups if _is_alike(row, chosen)]
    size_counts = {axis: _count_sizes(alike, axis) for axis in chosen.axes if axis != SEED_AXIS}
    varying_axes = [axis for axis, count in size_counts.items() if count > 1]
    if not varying_axes:
        return None

    lines = {axis: _line_along(axis, alike, chosen) for axis in varying_axes}
    if requested_axis and requested_axis in lines:
        axis = requested_axis
    else:
        axis = max(varying_axes, key=lambda name: (len(lines[name]), size_counts[name]))
    line = lines[axis]
    groups = sorted(line or alike, key=lambda row: row.axes[axis])

    series = []
    if any(row.group.size > 1 for row in line):
        series = _top_implementations(line, chosen)
    if not series:
        best_runs = {row.group.key: row.best for row in groups if row.best}
        series = [Series("Best of each group", best_runs)]
    return Sweep(axis, sorted(varying_axes), only_axis_varies=bool(line), groups=groups, series=series)


def _is_alike(row: OperationGroup, chosen: OperationGroup) -> bool:
    """Whether a group has a point to put on the chosen one's chart."""
    return row.best is not None and row.conditions == chosen.conditions and row.axes.keys() == chosen.axes.keys()


def _count_sizes(groups: list[OperationGroup], axis: str) -> int:
    return len({row.axes[axis] for row in groups})


def _line_along(axis: str, groups: list[OperationGroup], chosen: OperationGroup) -> list[OperationGroup]:
    """The groups that differ from the chosen one in this axis alone. Empty if they are too few for a line."""

    def all_but_the_axis(row: OperationGroup) -> tuple[object, ...]:
        other_axes = row.axes | {axis: 0, SEED_AXIS: 0}
        return other_axes, row.dtypes, row.workload.get("scalars")

    fixed = all_but_the_axis(chosen)
    line = [row for row in groups if all_but_the_axis(row) == fixed]
    if _count_sizes(line, axis) < min(SHORTEST_LINE, len(groups)):
        return []
    return line


def _top_implementations(groups: list[OperationGroup], chosen: OperationGroup) -> list[Series]:
    """The implementations that are most often near the top of these groups, each with its best run in each."""
    keys = {row.group.key for row in groups}
    top_runs = _TOP_RUNS.rows(
        MOST_SERIES * GROUPS_AT_ONCE,
        standing__group__operation__slug=chosen.group.operation,
        standing__group__environment=chosen.group.environment,
    )

    titles = {}
    runs_by_implementation: dict[str, dict[str, SweepRun]] = defaultdict(dict)
    for run in top_runs:
        if run.group in keys:
            titles[run.implementation] = run.implementation_title
            # Runs come in order of rank, so an implementation's first in a group is its best.
            runs_by_implementation[run.implementation].setdefault(run.group, run)

    series = [Series(titles[digest], runs) for digest, runs in runs_by_implementation.items()]
    series.sort(key=lambda each: len(each.runs), reverse=True)
    return series[:MOST_SERIES]
