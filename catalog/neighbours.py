"""A run among its group: the leader, and the ranks on either side."""

from typing import NamedTuple
from uuid import UUID

from backplane.prepared import prepared
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.notices import Notice
from runs.charts import interval_bar
from runs.models import Run, Standing

_AT_MOST = 12


class _Ranked(NamedTuple):
    rank: int
    run: UUID
    title: str
    project: str
    value: float
    low: float | None
    high: float | None
    notices: list[Notice]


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
_at_ranks = prepared(
    lambda group, a, b, c, d, e: (
        Standing.objects.filter(group=group, rank__in=[a, b, c, d, e])
        .order_by("rank", "-evidence")
        .values_list(*_COLUMNS)[:_AT_MOST]
    )
)


class Neighbour(NamedTuple):
    rank: str
    # Empty for the run itself.
    url: str
    title: str
    figure: str
    bar: str
    notices: list[Notice]


def neighbours(run: Run) -> list[Neighbour]:
    """Five rows at most, and none for a run that is unranked or alone."""
    rank = run.standing.rank
    if not rank or not run.value or run.group.size < 2:
        return []
    first = max(2, min(rank - 2, run.group.size - 3))
    candidates = map(_Ranked._make, _at_ranks(run.group_id, 1, *range(first, first + 4)))
    others = [row for row in candidates if row.run != run.pk]
    nearest = others[:1] + sorted(others[1:], key=lambda row: abs(row.rank - rank))[:3]
    code = run.implementation
    own = _Ranked(rank, run.pk, code.title, code.project.name, run.value, run.low, run.high, run.standing.notices)
    rows = sorted([*nearest, own], key=lambda row: row.rank)

    scale = max(max(row.value, row.high or 0) for row in rows)
    one_project = len({row.project for row in rows}) == 1
    return [
        Neighbour(
            rank=str(row.rank),
            url="" if row is own else f"/runs/{row.run}",
            title=row.title if one_project or row.project in row.title else f"{row.project} · {row.title}",
            figure=figure(row.value, run.group.unit),
            bar=interval_bar(row.value, row.low, row.high, scale=scale),
            notices=row.notices,
        )
        for row in rows
    ]
