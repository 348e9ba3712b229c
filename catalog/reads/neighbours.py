"""A run among its group: the best run, and the ranks on either side of its own."""

from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from backplane.links import url_for
from backplane.prepared import prepared
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.notices import Notice
from runs.charts import interval_bar
from runs.models import Run, Standing

# Any number of runs can tie at a rank.
_MOST_READ = 12


class Neighbour(NamedTuple):
    rank: str
    # Empty for the run itself.
    url: str
    title: str
    figure: str
    bar: str
    notices: list[Notice]


class _RankedRun(NamedTuple):
    rank: int
    id: UUID
    title: str
    project: str
    value: float
    low: float | None
    high: float | None
    notices: list[Notice]


# The columns of _RankedRun, in its order.
_COLUMNS = (
    "rank",
    "run",
    "run__implementation__title",
    "run__implementation__project__name",
    "run__value",
    "run__low",
    "run__high",
    "notices",
)


@prepared
def _at_ranks(group_key: str, *ranks: int) -> QuerySet[Standing, Any]:
    standings = Standing.objects.filter(group=group_key, rank__in=ranks).order_by("rank", "-evidence")
    return standings.values_list(*_COLUMNS)[:_MOST_READ]


def neighbours_of(run: Run) -> list[Neighbour]:
    """Five rows at most, the run's own among them. Empty for a run that is unranked or alone."""
    rank = run.standing.rank
    if not rank or not run.value or run.group.size < 2:
        return []

    own = _RankedRun(
        rank=rank,
        id=run.pk,
        title=run.implementation.title,
        project=run.implementation.project.name,
        value=run.value,
        low=run.low,
        high=run.high,
        notices=run.standing.notices,
    )
    rows = sorted([*_others_to_show(run, rank), own], key=lambda row: row.rank)
    scale = max(max(row.value, row.high or 0) for row in rows)
    has_several_projects = len({row.project for row in rows}) > 1

    neighbours = []
    for row in rows:
        needs_project = has_several_projects and row.project not in row.title
        neighbour = Neighbour(
            rank=str(row.rank),
            url="" if row is own else url_for("run", row.id),
            title=f"{row.project} · {row.title}" if needs_project else row.title,
            figure=figure(row.value, run.group.unit),
            bar=interval_bar(row.value, row.low, row.high, scale=scale),
            notices=row.notices,
        )
        neighbours.append(neighbour)
    return neighbours


def _others_to_show(run: Run, rank: int) -> list[_RankedRun]:
    """The best of the other runs, and the three that are nearest in rank."""
    # Four ranks in a row, from two above the run's own. They are moved to lie between second place and the last.
    start = max(2, min(rank - 2, run.group.size - 3))
    ranks = [1, *range(start, start + 4)]
    candidates = [_RankedRun(*values) for values in _at_ranks(run.group_id, *ranks)]
    others = [row for row in candidates if row.id != run.pk]
    nearest_first = sorted(others[1:], key=lambda row: abs(row.rank - rank))
    return others[:1] + nearest_first[:3]
