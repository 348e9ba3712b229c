"""A prepared query gives the rows of the ordinary one, or is refused."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pytest
from django.db import connection
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now
from django.utils import timezone

from backplane.prepared import CannotPrepare, prepared, queries, rows_among
from runs.models import Group, Run, Standing
from tests.records import make_run

pytestmark = pytest.mark.django_db

JULY = datetime(2026, 7, 1, tzinfo=UTC)
AN_ID = UUID(int=1)
RUNS = Run.objects.order_by("value")


@pytest.fixture
def runs():
    return [make_run("fast", 1000, code="pass"), make_run("slow", 2000, observed="2026-08-01T00:00:00Z")]


@pytest.mark.parametrize("hide_values", [False, True])
def test_it_gives_the_rows_of_the_ordinary_query(runs, hide_values):
    fast, slow = runs
    ranked_at = Standing.objects.filter(run=OuterRef("pk"))
    cases = [
        (lambda digest: RUNS.filter(digest=digest), [fast.digest], [slow.digest]),
        (lambda run_id: RUNS.filter(pk=run_id).values_list("pk", "observed_at"), [fast.pk], [slow.pk]),
        (lambda since: RUNS.filter(observed_at__gt=since).values("digest"), [JULY], [JULY.replace(month=1)]),
        (lambda low, high: RUNS.filter(value__gte=low, value__lt=high), [0.5, 1500.5], [1500, 3000]),
        (lambda held: RUNS.filter(standing__holds_source=held).values_list("pk", flat=True), [True], [False]),
        (lambda rank: RUNS.filter(Exists(ranked_at.filter(rank=rank))), [1], [2]),
        (lambda a, b: RUNS.filter(Q(standing__rank=b) | Q(digest=a)), ["", 1], [slow.digest, 9]),
        (lambda a, b: RUNS.filter(standing__rank__in=[a, b]), [1, 1], [2, 1]),
        (lambda digest: RUNS.exclude(digest=digest).filter(observed_at__lt=Now()), [fast.digest], [slow.digest]),
    ]
    for build, first, second in cases:
        query = prepared(build, hide_values=hide_values)
        assert query(*first) == list(build(*first))
        assert query(*second) == list(build(*second))
        assert query(*first) != query(*second)


def test_a_time_that_stands_for_never_is_a_constant(runs):
    assert prepared(lambda: RUNS.filter(observed_at__gt=JULY.replace(year=1900)))() == runs


def test_it_builds_nothing_again_and_reads_the_present_rows(runs, django_assert_num_queries):
    builds = []

    def build(digest):
        builds.append(1)
        return Run.objects.whole().filter(digest=digest)

    query = prepared(build)
    query(runs[0].digest)
    builds.clear()
    Run.objects.update(caveat="Noted")
    with django_assert_num_queries(1):
        [run] = query(runs[1].digest)
        assert (run.caveat, run.implementation.title, run.standing.notices) == ("Noted", "slow", [])
    assert builds == []


def test_another_thread_runs_it_on_its_own_connection(runs):
    query = prepared(lambda: RUNS.all())
    assert query() == runs

    def elsewhere():
        try:
            return query()
        finally:
            connection.close()

    # This test's rows are not committed, so only its own connection has them.
    assert ThreadPoolExecutor(1).submit(elsewhere).result() == []


def by_id_or_digest(name):
    return RUNS.filter(pk=name) if isinstance(name, UUID) else RUNS.filter(digest=name)


REFUSED = {
    "the present time": (lambda: RUNS.filter(observed_at__lt=timezone.now()), [], "a time"),
    "today": (lambda: RUNS.filter(observed_at__date=date.today()), [], "a time"),
    "a clock as a number": (lambda: RUNS.filter(value__lt=time.perf_counter_ns()), [], "afresh"),
    "a changing limit": (lambda: RUNS[: time.perf_counter_ns()], [], "other SQL"),
    "another query's answer": (lambda: RUNS.filter(samples=Group.objects.count()), [], "runs a query"),
    "None": (lambda value: RUNS.filter(value=value), [None], "NULL"),
    "a list": (lambda digests: RUNS.filter(digest__in=digests), [["a"]], "rows_among"),
    "an empty list": (lambda digests: RUNS.filter(digest__in=digests), [[]], "rows_among"),
    "an empty list of its own": (lambda: RUNS.filter(digest__in=[]), [], "match nothing"),
    "a model": (lambda group: RUNS.filter(group=group), [Group(key="a")], "not Group"),
    "a decimal": (lambda value: RUNS.filter(value=value), [Decimal(1)], "not Decimal"),
    "a naive time": (lambda since: RUNS.filter(observed_at=since), [datetime(2026, 1, 1)], "time zone"),
    "a UUID as text": (lambda run_id: RUNS.filter(pk=run_id), [str(AN_ID)], "column's type"),
    "a UUID for text": (lambda digest: RUNS.filter(digest=digest), [AN_ID], "column's type"),
    "a fraction for a whole number": (lambda count: RUNS.filter(samples=count), [1.5], "column's type"),
    "a test of truth": (lambda name: RUNS.filter(digest=name) if name else RUNS, ["a"], "tests or changes"),
    "a test of equality": (lambda name: RUNS if name == "all" else RUNS.filter(digest=name), ["a"], "tests or changes"),
    "a comparison": (lambda rank: RUNS.filter(samples=max(rank, 1)), [2], "tests or changes"),
    "a look-up": (lambda name: RUNS.filter(digest={"b": "c"}.get(name, name)), ["a"], "tests or changes"),
    "a test of type": (by_id_or_digest, [AN_ID], "other SQL"),
    "formatting": (lambda digits: RUNS.filter(digest=f"sha256:{digits}"), ["a"], "tests or changes"),
    "a method": (lambda name: RUNS.filter(digest=name.lower()), ["A"], "unchanged"),
    "arithmetic": (lambda count: RUNS.filter(samples=count + 1), [1], "unchanged"),
    "a slice": (lambda count: RUNS[:count], [1], "tests or changes"),
    "a pattern": (lambda start: RUNS.filter(digest__startswith=start), ["a%"], "other SQL"),
    "isnull": (lambda absent: RUNS.filter(value__isnull=absent), [True], "unchanged"),
    "an unused argument": (lambda name: RUNS.all(), ["a"], "reaches no filter"),
    "a prefetch": (lambda: RUNS.prefetch_related("aliases"), [], "prefetch"),
    "no queryset": (list, [], "return a queryset"),
}


@pytest.mark.parametrize(("build", "arguments", "reason"), REFUSED.values(), ids=REFUSED)
def test_it_refuses_every_time(build, arguments, reason):
    query = prepared(build)
    for _ in range(2):
        with pytest.raises(CannotPrepare, match=reason):
            query(*arguments)


def test_it_refuses_none_after_a_good_call(runs):
    query = prepared(lambda value: RUNS.filter(value=value))
    assert query(1000.0) == runs[:1]
    with pytest.raises(CannotPrepare, match="NULL"):
        query(None)


def test_it_notices_a_value_that_changes_later(runs, monkeypatch):
    monkeypatch.setattr(queries, "RECHECK_SECONDS", 0)
    limits = {"most": 1500}
    query = prepared(lambda: RUNS.filter(value__lt=limits["most"]))
    assert query() == runs[:1]
    limits["most"] = 2500
    with pytest.raises(CannotPrepare, match="afresh"):
        query()


def values_at_ranks(ranks, order):
    return Run.objects.filter(standing__rank__in=ranks).order_by(order).values_list("value", flat=True)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 5, 33])
@pytest.mark.parametrize("order", ["value", "-value"])
def test_rows_among_takes_any_number_of_keys(runs, count, order):
    ranks = range(1, count + 1)
    assert rows_among(values_at_ranks, ranks, order) == list(values_at_ranks(ranks, order))


@pytest.mark.parametrize(
    ("build", "keys", "reason"),
    [
        (values_at_ranks, [1, None], "NULL"),
        (values_at_ranks, range(queries.MOST_KEYS + 1), "at most"),
        (lambda ranks, order: values_at_ranks(ranks, order), [1], "lambda"),
    ],
)
def test_rows_among_refuses(build, keys, reason):
    with pytest.raises(CannotPrepare, match=reason):
        rows_among(build, keys, "value")
