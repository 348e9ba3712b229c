"""Every long list of the catalog, followed to its end."""

import html
import re
from contextlib import contextmanager

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from runs.models import Group
from runs.publishing.publish import publish
from tests.catalog.reading import words
from tests.records import make_bundle

pytestmark = pytest.mark.django_db
GROUPS, RANKS = 300, 150
RUNS = 2 * GROUPS + RANKS
# How many runs each list shows, one to a row.
LISTS = {
    "/sources/kernelbench": RUNS,
    "/projects/test-author": RUNS,
    "/implementations/fast": GROUPS,
    "/gpus/nvidia-b200": GROUPS + 1,
    "/records": GROUPS + 1,
    "/records?gpu=nvidia-b200": GROUPS + 1,
    "/operations/contest": RANKS,
    "/api/v1/runs": RUNS,
    "/api/v1/runs?project=test-author": RUNS,
    "/api/v1/groups?gpu=nvidia-b200": GROUPS + 1,
    "/api/v1/groups?operation=test-norm": GROUPS,
    "/api/v1/groups/{contest}/ranking": RANKS,
    "/api/v1/records": GROUPS + 1,
}


@pytest.fixture(scope="module")
def contest(django_db_setup, django_db_blocker):
    """Many groups that tie in size and date, and one long ranking, whose key this is."""
    with django_db_blocker.unblock(), transaction.atomic():
        pairs = [("fast", 1000), ("slow", 2000)]
        bundles = [make_bundle(name, ns, size=size + 1) for size in range(GROUPS) for name, ns in pairs]
        bundles += [make_bundle(f"k{rank}", round(1000 * 1.015**rank), operation="Contest") for rank in range(RANKS)]
        publish(bundles, source="kernelbench")
        yield Group.objects.get(size=RANKS).key
        transaction.set_rollback(True)


@contextmanager
def sqlite_steps():
    """A count of the work that SQLite does, which does not vary with the machine's load. On PostgreSQL it stays 0."""
    steps = []
    if connection.vendor == "sqlite":
        connection.connection.set_progress_handler(lambda: steps.append(1), 20)
    yield steps
    if connection.vendor == "sqlite":
        connection.connection.set_progress_handler(None, 0)


def read(response):
    """The ids of a page's runs, and the address of the next page."""
    if response["Content-Type"].startswith("application/json"):
        reply = response.json()
        return [(one.get("run") or one.get("best") or one["holder"])["id"] for one in reply["items"]], reply["next"]
    link = re.search(r'<a href="([^"]+)" rel="next"', response.text)
    return re.findall(r'name="run"\s+value="([^"]+)"', response.text), link and html.unescape(link[1])


@pytest.mark.parametrize("start", LISTS)
def test_a_list_gives_each_row_once_and_no_page_is_twice_the_work_of_the_first(client, contest, start):
    address, ids, work = start.format(contest=contest), [], []
    while address:
        with CaptureQueriesContext(connection) as queries, sqlite_steps() as steps:
            listed, address = read(client.get(address))
        ids += listed
        work.append(len(steps))
        assert not [query["sql"] for query in queries if "OFFSET" in query["sql"]]
    assert len(ids) == len(set(ids)) == LISTS[start]
    if connection.vendor == "sqlite":
        assert 0 < max(work) <= 2 * work[0]


def test_a_page_number_gives_the_rows_that_following_next_does(client, contest):
    _, second = read(client.get("/sources/kernelbench"))
    _, third = read(client.get(second))
    assert read(client.get("/sources/kernelbench?page=3")) == read(client.get(third))


def test_a_page_number_that_is_too_deep_says_what_to_do_and_reads_no_run(client, contest):
    with CaptureQueriesContext(connection) as queries:
        response = client.get("/sources/kernelbench?page=4000")
    assert response.status_code == 400
    assert not [query["sql"] for query in queries if '"runs_run"' in query["sql"]]
    assert "Page numbers stop at 21" in words(response)
