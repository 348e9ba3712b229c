"""A page of results: each operation with the best run of the group that the query chose."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import QuerySet

from backplane.links import url_for
from backplane.prepared import rows_among
from runs.models import Listing
from runs.models.groups import group_url
from runs.search.leaders import Filters, Leader, described, leaders
from runs.search.matching import Waiver, match
from runs.search.query import MOST_CHARACTERS, Query, read_query
from runs.search.references import Reference, find_references
from runs.search.shelf import Miss, Shelf

PAGE_SIZE = 10
MOST_PAGES = 100


class Listed(NamedTuple):
    slug: str
    title: str
    run_count: int
    shelf: Shelf


class Result(NamedTuple):
    slug: str
    title: str
    run_count: int
    leader: Leader | None
    misses: list[Miss]
    # Where it has run, when that is not on the GPU asked for.
    other_gpu: str = ""

    @property
    def url(self) -> str:
        return group_url(self.slug, self.leader.key) if self.leader else url_for("operation", self.slug)


@dataclass(slots=True)
class Results:
    query: Query
    found: list[Result]
    total: int
    more: bool = False
    waived: list[Waiver] = field(default_factory=list)
    # The query was the id or a digest of each result's run.
    names_run: bool = False


def search(text: str, *, page: int = 1, size: int = PAGE_SIZE, typing: bool = False) -> Results:
    if references := find_references(text[:MOST_CHARACTERS]):
        return _referred(references if page == 1 else [])
    query = read_query(text, typing=typing)
    matches = match(query)
    numbers = matches.scores.best(matches.operations, (page - 1) * size, size)
    listings = _listings("number", numbers)
    found = _results([listings[number] for number in numbers], query, matches.filters)
    # The index cannot know that an operation's runs have all been retracted since.
    named = {listings[number].slug for number in numbers if matches.named_in_full >> number & 1}
    found.sort(key=lambda result: not (result.leader or result.slug in named))
    if any(waiver.part.kind == "gpu" for waiver in matches.waived):
        found = list(map(_without_figure, found))
    total = matches.operations.bit_count()
    more = total > page * size and page < MOST_PAGES
    return Results(query, found, total, more, matches.waived)


def _without_figure(result: Result) -> Result:
    """For an operation that has not run on the GPU asked for, since another card's figure is no answer."""
    return result._replace(leader=None, misses=[], other_gpu=result.leader.gpu if result.leader else "")


def _listing_rows(keys: list[Any], column: str) -> QuerySet[Listing, Any]:
    columns = ("number", "operation__slug", "operation__title", "operation__run_count", "shelf")
    return Listing.objects.filter(**{f"{column}__in": keys}).values_list(*columns)


def _listings(column: str, keys: list[Any]) -> dict[int, Listed]:
    rows = rows_among(_listing_rows, keys, column)
    return {number: Listed(slug, title, runs, Shelf.loads(shelf)) for number, slug, title, runs, shelf in rows}


def _results(listings: list[Listed], query: Query, filters: Filters) -> list[Result]:
    shelves = [listed.shelf.narrowed(filters.get("gpu", ()), filters.get("dtype", ())) for listed in listings]
    choices = [[offer.key for offer in shelf.by_nearness(query.sizes)] for shelf in shelves]
    led = leaders("key", [keys[0] for keys in choices if keys], filters)
    ranked = {key for key, leader in led.items() if leader.rank}
    unled = [listed.slug for listed, keys in zip(listings, choices, strict=True) if keys[1:] and keys[0] not in ranked]
    led |= leaders("operation__slug", unled, filters)
    results = []
    for listed, shelf, keys in zip(listings, shelves, choices, strict=True):
        candidates = [led[key] for key in keys if key in led]
        # The nearest group that has a ranked run, or else the nearest.
        leader = min(candidates, key=lambda candidate: candidate.rank is None, default=None)
        misses = shelf.misses(leader.key, query.sizes) if leader else []
        results.append(Result(listed.slug, listed.title, listed.run_count, leader, misses))
    return results


def _referred(references: list[Reference]) -> Results:
    query = Query()
    found = []
    for reference in references:
        listings = _listings("operation__digest", [reference.operation])
        for result in _results(list(listings.values()), query, {}):
            if reference.run:
                result = result._replace(leader=described([reference.run])[0])
            elif reference.group:
                result = result._replace(leader=leaders("key", [reference.group], {}).get(reference.group))
            found.append(result)
    return Results(query, found, len(found), names_run=any(reference.run for reference in references))
