import gzip
import time

import pytest
from django.test import Client

from backplane.stamps import mark_stale
from kernelindex import page_cache
from runs.publishing.corrections import retract_run
from tests.records import make_run

pytestmark = pytest.mark.django_db


def test_a_repeat_visit_costs_one_query_and_comes_compressed_or_not_at_all(client, starter, django_assert_num_queries):
    url = starter.get_absolute_url()
    first = client.get(url)
    with django_assert_num_queries(1):
        again = client.get(url, headers={"Accept-Encoding": "gzip"})
    assert gzip.decompress(again.content) == first.content
    assert again["Content-Security-Policy"] == first["Content-Security-Policy"]
    assert again["X-Request-ID"] != first["X-Request-ID"]
    assert client.get(url, headers={"If-None-Match": first["ETag"]}).status_code == 304


def test_a_change_shows_on_the_next_request(client, starter, admin):
    url = starter.get_absolute_url()
    first = client.get(url)
    retract_run(run=starter, actor=admin, reason="Wrong card")
    assert "Wrong card" in client.get(url, headers={"If-None-Match": first["ETag"]}).text


def test_a_change_to_one_run_leaves_other_pages_cached(client):
    changed, other = make_run("a"), make_run("b")
    for run in (changed, other):
        client.get(run.get_absolute_url())
    mark_stale(changed.scope)
    assert client.get(changed.get_absolute_url()).templates
    assert not client.get(other.get_absolute_url()).templates


def test_a_signed_in_page_is_neither_kept_nor_taken_from_the_cache(client, starter, user):
    url = starter.get_absolute_url()
    client.force_login(user)
    for _ in range(2):
        own = client.get(url)
        assert ">ada<" in own.text
        assert "private" in own["Cache-Control"]
        assert ">ada<" not in Client().get(url).text


def test_a_page_is_drawn_again_on_a_new_day(client, starter, monkeypatch):
    client.get(starter.get_absolute_url())
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert client.get(starter.get_absolute_url()).templates


def test_the_cache_is_bounded(client, starter, monkeypatch):
    monkeypatch.setattr(page_cache, "MOST_BYTES", 30_000)
    for n in range(20):
        client.get(starter.get_absolute_url(), {"n": n})
    assert 0 < page_cache.pages.size <= 30_000
