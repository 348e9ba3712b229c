"""The best run of each group as it stands now, so that a retraction or a verdict shows at once."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, UUIDField

from backplane.prepared import rows_among
from kernelindex_kit.policy.notices import Notice
from runs.models import Group, Listing, Run, Standing
from runs.search.query import LEVELS
from runs.search.vocabulary import TOOLKITS, dtypes_in

# What each kind of filter stands for: slugs of GPUs, sources and authors, and the like.
type Filters = Mapping[str, Sequence[str]]


class ShownRun(NamedTuple):
    """What a search hit says of a run. From `key` on, the fields are its comparison group's."""

    id: UUID
    value: float | None
    implementation: str
    author: str
    source: str
    source_name: str
    evidence: int
    rank: int | None
    notices: list[Notice]
    key: str
    size: int
    metric: str
    statistic: str
    unit: str
    gpu: str
    gpu_slug: str
    workload: str
    workload_digest: str
    distinction: str


_COLUMN_OF_FIELD = {
    "id": "id",
    "value": "value",
    "implementation": "implementation__title",
    "author": "implementation__project__name",
    "source": "source",
    "source_name": "source__stated_name",
    "evidence": "standing__evidence",
    "rank": "standing__rank",
    "notices": "standing__notices",
    "key": "group",
    "size": "group__size",
    "metric": "group__metric",
    "statistic": "group__statistic",
    "unit": "group__unit",
    "gpu": "group__gpu__name",
    "gpu_slug": "group__gpu",
    "workload": "group__workload__summary",
    "workload_digest": "group__workload",
    "distinction": "group__distinction",
}
_GROUP_FILTERS = {"gpu", "dtype"}
# Not `__in`: one word can stand for any number of names, and `prepared` would refuse a name that looks like a time.
_RUN_FILTERS = {
    "source": "source__among",
    "author": "implementation__project__among",
    "implementation": "implementation__title__among",
    "license": "implementation__license__among",
    "language": "implementation__language__among",
}


def best_runs(column: str, keys: Collection[str], filters: Filters) -> dict[str, ShownRun]:
    """By group key, the best run that passes the filters, for each group with one of `keys` in `column`."""
    run_filters = sorted((kind, tuple(names)) for kind, names in filters.items() if kind not in _GROUP_FILTERS)
    # In one query, PostgreSQL would join every run before it picked the few that are wanted.
    best_ids = rows_among(_best_ids, keys, column, *run_filters)
    runs = shown_runs([run_id for run_id in best_ids if run_id])
    return {run.key: run for run in runs}


def shown_runs(ids: Collection[UUID]) -> list[ShownRun]:
    return [ShownRun._make(row) for row in rows_among(_run_rows, ids)]


def filters_runs(filters: Filters) -> bool:
    """Whether any of them looks at runs, and not only at groups."""
    return bool(filters.keys() - _GROUP_FILTERS)


def listings_with_a_run(numbers: Collection[int], filters: Filters) -> set[int]:
    """Those of these listings in whose operation one and the same run passes every filter."""
    groups = Group.objects.filter(Exists(_passing(filters)))
    if "gpu" in filters:
        groups = groups.filter(gpu__among=filters["gpu"])
    if "dtype" not in filters:
        listings = Listing.objects.filter(Exists(groups.filter(operation=OuterRef("operation"))), number__among=numbers)
        return set(listings.values_list("number", flat=True))
    # No column holds dtypes as a query names them, so those are compared here.
    groups = groups.filter(operation__listing__among=numbers)
    rows = groups.values_list("operation__listing", "operation__title", "workload__dtypes").distinct()
    wanted = set(filters["dtype"])
    return {number for number, title, dtypes in rows if wanted & (dtypes_in(title) | dtypes_in(dtypes))}


def _best_ids(keys: list[str], column: str, *filters: tuple[str, Sequence[str]]) -> QuerySet[Group, Any]:
    groups = Group.objects.filter(**{f"{column}__in": keys})
    if not filters:
        return groups.values_list("best", flat=True)
    best_first = _passing(dict(filters)).order_by(F("rank").asc(nulls_last=True), "-evidence", "run")
    return groups.values_list(Subquery(best_first.values("run")[:1], output_field=UUIDField()), flat=True)


def _run_rows(ids: list[UUID]) -> QuerySet[Run, Any]:
    columns = [_COLUMN_OF_FIELD[name] for name in ShownRun._fields]
    return Run.objects.filter(pk__in=ids).values_list(*columns)


def _passing(filters: Filters) -> QuerySet[Standing]:
    """The standings in the outer query's group that pass the filters.

    Only `trust` needs a rank: whoever asks for an author's run, or for one by name, wants it even if it is not ranked.
    """
    standings = Standing.objects.filter(group=OuterRef("pk"))
    if "trust" in filters:
        least = min(LEVELS[name] for name in filters["trust"])
        standings = standings.filter(evidence__gte=least.value, rank__isnull=False)
    wanted = Q()
    for kind in sorted(filters.keys() & _RUN_FILTERS):
        any_value = Q((_RUN_FILTERS[kind], filters[kind]))
        if kind == "language":
            for toolkit in sorted(set(filters[kind]).intersection(TOOLKITS)):
                any_value |= Q(implementation__text__icontains=toolkit)
        wanted &= any_value
    if not wanted:
        return standings
    # Not a join, with which SQLite would start from all the runs of a source.
    return standings.filter(Exists(Run.objects.filter(wanted, pk=OuterRef("run"))))
