"""Run inside an index: times pages from all along its longest lists, and the 404 past their ends."""

import json
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from django.db.models import Count, QuerySet
from django.test import Client

from backplane.paging import FIRST, place_after
from catalog.reads.directories import IMPLEMENTATIONS, OPERATIONS, PROJECTS
from catalog.reads.groups import GROUPS, RECORD_TIMES
from catalog.reads.runs import BY_GPU, NEWEST, NEWEST_OF_PROJECT, RANKED, UNRANKED
from catalog.reads.tables import Table
from catalog.views.crawlers import SECTIONS
from kernelindex.page_cache import pages
from runs.models import Group, Run

PLACES = 10
TRIES = 5
# The deepest that a number reaches in the API and on a page, and one far past both.
NUMBERS = ("11", "21", "4000")
_INDEXES: dict[str, Table[Any]] = {"operations": OPERATIONS, "implementations": IMPLEMENTATIONS, "projects": PROJECTS}


class Listing(NamedTuple):
    name: str
    # With "{}" for the place.
    address: str
    table: Table[Any]
    filters: dict[str, object]


def main() -> None:
    """Prints each list's name, with the milliseconds of its first page and of its slowest."""
    client = Client(headers={"Host": "127.0.0.1"})
    rows = []
    for listing in _listings():
        first = _milliseconds(client, listing.address.format(FIRST))
        slowest = max(_milliseconds(client, listing.address.format(place)) for place in _places(listing))
        rows.append((listing.name, first, slowest))
    print(json.dumps(rows))


def _listings() -> Iterator[Listing]:
    runs = Run.objects.all()
    source, gpu = _commonest(runs, "source"), _commonest(runs, "group__gpu")
    project, slug = _commonest(runs, "implementation__project"), _commonest(runs, "implementation__slug")
    group = Group.objects.order_by("-size")[0]
    repeats = _commonest(runs.filter(standing__rank=None), "group")
    of_project: dict[str, object] = {"standing__project": project}
    of_slug: dict[str, object] = {"implementation__slug": slug}
    of_group: dict[str, object] = {"standing__group": group.key}

    yield Listing("source", f"/sources/{source}?page={{}}", NEWEST, {"source": source})
    yield Listing("GPU", f"/gpus/{gpu}?page={{}}", GROUPS, {"gpu": gpu})
    yield Listing("project", f"/projects/{project}?page={{}}", NEWEST_OF_PROJECT, of_project)
    yield Listing("implementation", f"/implementations/{slug}?page={{}}", BY_GPU, of_slug)
    yield Listing("records", "/records?page={}", RECORD_TIMES, {})
    yield Listing("records of a GPU", f"/records?gpu={gpu}&page={{}}", RECORD_TIMES, {"gpu": gpu})
    yield Listing("ranking", f"{group.get_absolute_url()}&page={{}}", RANKED, of_group)
    for name, table in _INDEXES.items():
        yield Listing(name, f"/{name}?page={{}}", table, {})
        yield Listing(f"API {name}", f"/api/v1/{name}?page={{}}", table, {})
    yield Listing("sitemap", "/sitemap-runs-{}.xml", SECTIONS["runs"].subjects, {})
    yield Listing("API runs", "/api/v1/runs?page={}", NEWEST, {})
    yield Listing("API runs of a project", f"/api/v1/runs?project={project}&page={{}}", NEWEST_OF_PROJECT, of_project)
    yield Listing("API runs of an implementation", f"/api/v1/runs?implementation={slug}&page={{}}", NEWEST, of_slug)
    yield Listing("API groups", f"/api/v1/groups?gpu={gpu}&page={{}}", GROUPS, {"gpu": gpu})
    yield Listing("API records", "/api/v1/records?page={}", RECORD_TIMES, {})
    yield Listing("API ranking", f"/api/v1/groups/{group.key}/ranking?page={{}}", RANKED, of_group)
    yield Listing(
        "API unranked", f"/api/v1/groups/{repeats}/unranked?page={{}}", UNRANKED, {"standing__group": repeats}
    )


def _commonest(rows: QuerySet[Any], column: str) -> str:
    return str(rows.values_list(column, flat=True).annotate(count=Count("*")).order_by("-count")[0])


def _places(listing: Listing) -> list[str]:
    """The last of them follows the last row."""
    table = listing.table
    keys = list(table.queryset.filter(**listing.filters).values_list(*table.key_names))
    spread = [keys[(len(keys) - 1) * step // PLACES] for step in range(1, PLACES + 1)]
    return [*NUMBERS, *map(place_after, spread)]


def _milliseconds(client: Client, address: str) -> float:
    """The quickest of a few first visits, which is the least disturbed by whatever else the machine does."""
    times = []
    for _ in range(TRIES):
        pages.clear()
        started = time.perf_counter()
        response = client.get(address)
        times.append(time.perf_counter() - started)
        if response.status_code not in (200, 400, 404):
            raise RuntimeError(f"{address} was answered with {response.status_code}")
    return 1000 * min(times)
