"""A page of search results: each operation with the best run of the group that the query chose."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import QuerySet

from backplane.links import url_for
from backplane.prepared import rows_among
from runs.models import Listing
from runs.models.groups import group_url
from runs.search.best_runs import Filters, ShownRun, best_runs, shown_runs
from runs.search.matching import DroppedFilter, match
from runs.search.named_records import NamedRecord, find_named_records
from runs.search.outlines import MissingSize, OperationOutline
from runs.search.query import Query
from runs.search.query_reading import MOST_CHARACTERS, read_query

PAGE_SIZE = 10
MOST_PAGES = 100


class _ListedOperation(NamedTuple):
    slug: str
    title: str
    run_count: int
    outline: OperationOutline


class SearchHit(NamedTuple):
    """An operation that was found."""

    slug: str
    title: str
    run_count: int
    # The best of the chosen group, or the very run that the query named.
    run: ShownRun | None
    missing_sizes: list[MissingSize]
    # Where it has run, when that is not on the GPU asked for.
    other_gpu: str = ""

    @property
    def url(self) -> str:
        return group_url(self.slug, self.run.key) if self.run else url_for("operation", self.slug)


@dataclass(slots=True)
class SearchResults:
    query: Query
    found: list[SearchHit]
    total: int
    more: bool = False
    dropped: list[DroppedFilter] = field(default_factory=list)
    # The query was the id or a digest of each hit's run.
    names_run: bool = False


def search(text: str, *, page: int = 1, size: int = PAGE_SIZE, typing: bool = False) -> SearchResults:
    named_records = find_named_records(text[:MOST_CHARACTERS])
    if named_records:
        return _results_for_records(named_records if page == 1 else [])

    query = read_query(text, typing=typing)
    matches = match(query)
    numbers = matches.scores.best(matches.operations, skip=(page - 1) * size, count=size)
    operations = _listed_operations("number", numbers)
    hits = _hits([operations[number] for number in numbers], query, matches.filters)

    # The index cannot know that an operation's runs have all been retracted since, so such hits are moved down here.
    named_in_full = {operations[number].slug for number in numbers if matches.is_named_in_full(number)}
    hits.sort(key=lambda hit: not (hit.run or hit.slug in named_in_full))
    if any(dropped.part.kind == "gpu" for dropped in matches.dropped):
        hits = [_without_figure(hit) for hit in hits]

    total = matches.operations.bit_count()
    more = total > page * size and page < MOST_PAGES
    return SearchResults(query, hits, total, more, matches.dropped)


def _without_figure(hit: SearchHit) -> SearchHit:
    """For an operation that has not run on the GPU asked for, since another card's figure is no answer."""
    return hit._replace(run=None, missing_sizes=[], other_gpu=hit.run.gpu if hit.run else "")


def _listing_rows(keys: list[Any], column: str) -> QuerySet[Listing, Any]:
    listings = Listing.objects.filter(**{f"{column}__in": keys})
    return listings.values_list("number", "operation__slug", "operation__title", "operation__run_count", "shelf")


def _listed_operations(column: str, keys: list[Any]) -> dict[int, _ListedOperation]:
    """By listing number, those with one of `keys` in `column`."""
    return {
        number: _ListedOperation(slug, title, run_count, OperationOutline.from_json(outline))
        for number, slug, title, run_count, outline in rows_among(_listing_rows, keys, column)
    }


def _hits(operations: list[_ListedOperation], query: Query, filters: Filters) -> list[SearchHit]:
    gpus, dtypes = filters.get("gpu", ()), filters.get("dtype", ())
    outlines = {operation.slug: operation.outline.narrowed(gpus, dtypes) for operation in operations}
    nearest_groups = {}
    for slug, outline in outlines.items():
        nearest_groups[slug] = [group.key for group in outline.by_nearness(query.sizes)]
    best_by_group = _best_runs_needed(nearest_groups, filters)

    hits = []
    for slug, title, run_count, _ in operations:
        candidates = [best_by_group[key] for key in nearest_groups[slug] if key in best_by_group]
        # The nearest group that has a ranked run, or else the nearest.
        run = min(candidates, key=lambda candidate: candidate.rank is None, default=None)
        missing_sizes = outlines[slug].missing_sizes(run.key, query.sizes) if run else []
        hits.append(SearchHit(slug, title, run_count, run, missing_sizes))
    return hits


def _best_runs_needed(nearest_groups: dict[str, list[str]], filters: Filters) -> dict[str, ShownRun]:
    """Those of each operation's nearest group, and of its other groups only where that one has no ranked run."""
    best_by_group = best_runs("key", [keys[0] for keys in nearest_groups.values() if keys], filters)
    ranked = {key for key, run in best_by_group.items() if run.rank}
    unanswered = [slug for slug, keys in nearest_groups.items() if len(keys) > 1 and keys[0] not in ranked]
    return best_by_group | best_runs("operation__slug", unanswered, filters)


def _results_for_records(records: list[NamedRecord]) -> SearchResults:
    query = Query()
    hits = []
    for record in records:
        operations = _listed_operations("operation__digest", [record.operation])
        for hit in _hits(list(operations.values()), query, {}):
            if record.run:
                [run] = shown_runs([record.run])
                hit = hit._replace(run=run)
            elif record.group:
                best_by_group = best_runs("key", [record.group], {})
                hit = hit._replace(run=best_by_group.get(record.group))
            hits.append(hit)
    return SearchResults(query, hits, len(hits), names_run=any(record.run for record in records))
