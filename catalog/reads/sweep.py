"""An operation's results along one axis, under the conditions of the chosen group."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from catalog.reads.runs import Holder
from catalog.reads.survey import GROUPS_AT_ONCE, Survey, Surveyed
from catalog.reads.tables import Table
from kernelindex_kit.policy.notices import Notice
from runs.models import Run

MOST_SERIES = 5
# With fewer groups that differ in the axis alone, a line says less than all the groups do as points.
SHORTEST_LINE = 3


@dataclass(slots=True)
class Plotted:
    """The run behind a point."""

    group: str
    value: float
    implementation: str
    title: Annotated[str, "implementation__title"]
    notices: Annotated[list[Notice], "standing__notices"]


# Runs by the keys of their groups.
Series = Mapping[str, Plotted | Holder]


@dataclass(frozen=True, slots=True)
class Sweep:
    axis: str
    axes: list[str]
    # True when nothing but the axis differs between the groups.
    controlled: bool
    groups: list[Surveyed]
    # Each with its name.
    series: list[tuple[str, Series]]


_FRONT = Table(Plotted, Run.objects.filter(standing__rank__lte=MOST_SERIES).order_by("standing__rank", "pk"))


def sweep(found: Survey, axis: str | None) -> Sweep | None:
    """None when no size varies."""
    if not (chosen := found.chosen):
        return None
    conditions = chosen.conditions
    alike = [one for one in found.groups if one.best and one.conditions == conditions]
    alike = [one for one in alike if one.axes.keys() == chosen.axes.keys()]
    spread = {name: len({one.axes[name] for one in alike}) for name in chosen.axes if name != "seed"}
    lines = {name: _differing_only_in(name, alike, chosen) for name, sizes in spread.items() if sizes > 1}
    if not lines:
        return None
    if axis is None or axis not in lines:
        axis = max(lines, key=lambda name: (len(lines[name]), spread[name]))
    groups = sorted(lines[axis] or alike, key=lambda one: one.axes[axis])
    bests: Series = {one.group.key: one.best for one in groups if one.best}
    contested = lines[axis] and any(one.group.size > 1 for one in groups)
    series = (contested and _front_runners(chosen, {*bests})) or [("Best of each group", bests)]
    return Sweep(axis, sorted(lines), bool(lines[axis]), groups, series)


def _differing_only_in(axis: str, groups: list[Surveyed], chosen: Surveyed) -> list[Surveyed]:
    def rest(one: Surveyed) -> tuple[object, ...]:
        return one.axes | {axis: 0, "seed": 0}, one.dtypes, one.workload.get("scalars")

    fixed = rest(chosen)
    line = [one for one in groups if rest(one) == fixed]
    enough = len({one.axes[axis] for one in line}) >= min(SHORTEST_LINE, len(groups))
    return line if enough else []


def _front_runners(chosen: Surveyed, keys: set[str]) -> list[tuple[str, Series]]:
    """The implementations that are most often near the top of these groups, each with its best run in each."""
    group = chosen.group
    titles, values = {}, defaultdict[str, dict[str, Plotted]](dict)
    for run in _FRONT.rows(
        MOST_SERIES * GROUPS_AT_ONCE,
        standing__group__operation__slug=group.operation,
        standing__group__environment=group.environment,
    ):
        if run.group in keys:
            titles[run.implementation] = run.title
            values[run.implementation].setdefault(run.group, run)
    return [(titles[one], values[one]) for one in sorted(values, key=lambda one: -len(values[one]))[:MOST_SERIES]]
