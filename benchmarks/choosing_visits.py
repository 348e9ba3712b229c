"""Run inside an index: picks addresses of every kind of page, and makes the people who visit them."""

import json
import random
from collections.abc import Iterable
from dataclasses import asdict
from itertools import cycle, islice
from typing import Any
from urllib.parse import quote

from django.db.models import QuerySet
from django.test import Client

from accounts.models import Scope, User
from accounts.tokens import create_token
from benchmarks.visits import COUNTED, WARM_UP, Visits
from runs.models import Gpu, Group, Implementation, Operation, Project, Run, Source

OF_EACH_KIND = WARM_UP + COUNTED
CROWD_RUNS = 3000
MEMBERS = 40
# What people add to an operation's name when they search.
SEARCH_EXTRAS = ["", " B200", " bf16", " 4096", " H100 fp16"]

# Every benchmark visits the same pages, so long as the draws from this keep their order.
_random = random.Random(7)


def main() -> None:
    """Prints the `Visits` as JSON."""
    runs = _sample(Run.objects.all(), "id", count=CROWD_RUNS + 2 * OF_EACH_KIND)
    paths_by_kind = _paths_by_kind(page_runs=runs[CROWD_RUNS::2], json_runs=runs[CROWD_RUNS + 1 :: 2])
    members = [User.objects.create_user(f"visitor{n}", f"visitor{n}@example.org") for n in range(MEMBERS)]
    visits = Visits(
        paths_by_kind=paths_by_kind,
        crowd_runs=[str(run) for run in runs[:CROWD_RUNS]],
        admin_cookie=_cookie(User.objects.get(is_superuser=True)),
        member_cookies=[_cookie(member) for member in members],
        member_tokens=[create_token(user=member, name="benchmark", scopes=Scope.values) for member in members],
    )
    print(json.dumps(asdict(visits)))


def _paths_by_kind(*, page_runs: list[Any], json_runs: list[Any]) -> dict[str, list[str]]:
    operations = _sample(Operation.objects.filter(run_count__gt=0), "slug", "title")
    pairs = _sample(Group.objects.exclude(previous_best=None), "best", "previous_best")
    queries = [_search_for(title) for _, title in operations]
    largest_group = Group.objects.order_by("-run_count").select_related("operation")[0]
    runs_of_largest = _sample(largest_group.runs.all(), "id")
    implementations = _sample(Implementation.objects.all(), "slug")
    projects = _sample(Project.objects.filter(run_count__gt=0), "slug")
    # The API refuses a parameter that it does not read, so trailing spaces make these differ.
    api_queries = [query + "+" * (number % 20) for number, query in enumerate(reversed(queries))]

    return {
        "run page": [f"/runs/{run}" for run in page_runs],
        "run JSON": [f"/api/v1/runs/{run}" for run in json_runs],
        "operation page": _uncached(f"/operations/{slug}" for slug, _ in operations),
        "search": _uncached(f"/search?q={query}" for query in queries),
        "compare": _uncached(f"/compare?run={best}&run={previous}" for best, previous in pairs),
        "home": _uncached(["/"]),
        "records": _uncached(["/records"]),
        "search API": [f"/api/v1/search?q={query}" for query in api_queries],
        "largest group": _uncached([largest_group.get_absolute_url()]),
        "run in the largest group": _uncached(f"/runs/{run}" for run in runs_of_largest),
        "implementation page": _uncached(f"/implementations/{slug}" for slug in implementations),
        "project page": _uncached(f"/projects/{slug}" for slug in projects),
        "GPU page": _uncached(gpu.get_absolute_url() for gpu in Gpu.objects.all()),
        "source page": _uncached(source.get_absolute_url() for source in Source.objects.all()),
        "index of operations": _uncached(["/operations"]),
        "index of implementations": _uncached(["/implementations"]),
        "index of projects": _uncached(["/projects"]),
        "index of gpus": _uncached(["/gpus"]),
        "reruns": _uncached(["/reruns"]),
        "feed": _uncached(["/records/feed.xml"]),
        "docs": _uncached(["/docs/ranking"]),
        "badge": [f"/runs/{run}/badge.svg" for run in page_runs],
        "citation": [f"/runs/{run}/cite.bib" for run in page_runs],
    }


def _sample(rows: QuerySet[Any], *columns: str, count: int = OF_EACH_KIND) -> list[Any]:
    """The columns of `count` random rows. Where there are fewer, they repeat."""
    values = list(rows.order_by("pk").values_list(*columns, flat=len(columns) == 1))
    chosen = _random.sample(values, min(count, len(values)))
    return list(islice(cycle(chosen), count))


def _search_for(title: str) -> str:
    words = title.removeprefix("Synthetic ").split()[:3]
    return quote(" ".join(words) + _random.choice(SEARCH_EXTRAS))


def _uncached(paths: Iterable[str]) -> list[str]:
    """A parameter that no view reads makes each visit a first one, where a kind has too few pages."""
    distinct = []
    for number, path in enumerate(islice(cycle(paths), OF_EACH_KIND)):
        separator = "&" if "?" in path else "?"
        distinct.append(f"{path}{separator}visit={number}")
    return distinct


def _cookie(user: User) -> str:
    client = Client()
    client.force_login(user)
    return f"sessionid={client.cookies['sessionid'].value}"
