"""Every URL and method, as every role, against the table of who may."""

import json
import re
import time
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from django.contrib import admin as django_admin
from django.db import connection, transaction
from django.test import Client
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import URLResolver, get_resolver, resolve
from django.utils.http import urlencode

from kernelindex_kit.records.signatures import authorization
from tests.forms.cases import CASES
from tests.permissions.table import ALL, TABLE
from tests.permissions.world import make_world

# These answer a POST, but no page has a form for them.
WITHOUT_A_FORM = {
    "/admin/",
    "/admin/runs/",
    "/admin/login/",
    "/admin/logout/",
    "/admin/password_change/",
    "/accounts/login/code/confirm/",
}
# Any request may write to these.
BOOKKEEPING = {"django_session", "backplane_cache", "backplane_stamp"}
WRITE = re.compile(r'(?:INSERT.*? INTO|UPDATE|DELETE FROM) "?(\w+)')


@pytest.fixture(scope="module")
def world(django_db_setup, django_db_blocker):
    with django_db_blocker.unblock(), transaction.atomic():
        yield make_world()
        transaction.set_rollback(True)


@pytest.fixture(autouse=True)
def _guarded(db, settings):
    settings.STAFF_NEED_TWO_FACTOR = True
    settings.METRICS_TOKEN = "a token that no role has"


def send(client, world, row, method, role):
    """Each role presents all that it has: a session, and a token with every scope or a runner's signature."""
    is_only_for_owners = "another" not in row.get | row.post
    owner = "suspended" if role == "suspended" and is_only_for_owners else "member"
    things = world.things[owner]
    url = row.url.format(**things)
    body = row.body(SimpleNamespace(**things)) if callable(row.body) else row.body
    content, content_type = encoded(body, url)

    headers = {"Cookie": world.cookies.get(role, "")}
    if role == "runner":
        headers["Authorization"] = authorization(things["runner"].key, urlsplit(url).path, content, int(time.time()))
    elif role in world.tokens:
        headers["Authorization"] = f"Bearer {world.tokens[role]}"
    client.cookies.clear()
    return client.generic(method, url, content, content_type, headers=headers)


def encoded(body, url):
    if "files" in body or "file" in body:
        return encode_multipart(BOUNDARY, body), MULTIPART_CONTENT
    if url.startswith("/api/"):
        return json.dumps(body).encode(), "application/json"
    return urlencode(body).encode(), "application/x-www-form-urlencoded"


def is_refusal(response):
    if response.status_code == 302:
        return response.url.startswith(("/accounts/login/", "/admin/login/"))
    return response.status_code in (401, 403, 404, 405)


@contextmanager
def undone():
    """Undoes what is done inside, and gives the tables that it wrote to. Sessions and counters do not count."""
    tables = set()

    def note_write(execute, sql, *rest):
        write = WRITE.match(sql)
        only_marks_a_token_used = "last_used_at" in sql[:60]
        if write and write[1] not in BOOKKEEPING and not only_marks_a_token_used:
            tables.add(write[1])
        return execute(sql, *rest)

    with transaction.atomic(), connection.execute_wrapper(note_write):
        yield tables
        transaction.set_rollback(True)


def is_right(response, written, row, method, role):
    may = (method == "GET" and role in row.get) or (method == "POST" and role in row.post)
    if may:
        # A conflict or a faulty body shows that the request was let in.
        let_in = response.status_code < 400 or response.status_code in (409, 422)
        return let_in and not is_refusal(response)
    if method == "PUT" and role in row.post:
        # Django's form views take a PUT for a POST.
        return True
    # Other views take any method for a GET, which gives nothing more away.
    gives_nothing_away = is_refusal(response) or role in row.get
    return gives_nothing_away and written <= row.harmless


def wrong_answers(client, world, row, methods):
    wrong = []
    for role in sorted(ALL):
        for method in methods:
            with undone() as written:
                response = send(client, world, row, method, role)
            if not is_right(response, written, row, method, role):
                wrong.append(f"{method} as {role}: {response.status_code} {response.get('Location', '')} {written}")
    return wrong


@pytest.mark.parametrize("row", TABLE, ids=lambda row: row.url)
def test_only_those_who_may_are_served(client, world, row):
    assert wrong_answers(client, world, row, ["GET", "POST"]) == []


@pytest.mark.exhaustive
@pytest.mark.one_setup
def test_no_other_method_gets_past_a_refusal(client, world):
    wrong = {row.url: wrong_answers(client, world, row, ["PUT", "PATCH", "DELETE"]) for row in TABLE}
    assert {url: answers for url, answers in wrong.items() if answers} == {}


def routes(patterns, prefix=""):
    for pattern in patterns:
        route = URLResolver._join_route(prefix, str(pattern.pattern))
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, route)
        else:
            yield route


def paths_of(rows, world):
    return {urlsplit(row.url.format(**world.things["member"])).path for row in rows}


def list_path(model):
    return f"/admin/{model._meta.app_label}/{model._meta.model_name}/"


def test_every_url_and_decision_has_a_row(world):
    paths = paths_of(TABLE, world)
    assert set(routes(get_resolver().url_patterns)) - {resolve(path).route for path in paths} == set()

    decisions = set()
    for model, model_admin in django_admin.site._registry.items():
        decisions |= {f"{list_path(model)}decide/{choice.slug}/" for choice in model_admin.choices}
    assert decisions - paths == set()


def test_every_form_is_sent_twice_in_a_test(world):
    """The tests of the admin's decisions find them by themselves."""
    posted = paths_of([row for row in TABLE if row.post], world)
    posted |= {"/accounts/github/login/", "/accounts/3rdparty/signup/"}
    posted -= WITHOUT_A_FORM
    posted -= {list_path(model) for model in django_admin.site._registry}
    with_forms = {path for path in posted if not re.match(r"/api/|/admin/(r/|.*/decide/)", path)}
    assert {resolve(path).route for path in with_forms} == {route for route, _ in CASES.values()}


def test_another_site_cannot_post_with_a_members_session(world):
    client = Client(enforce_csrf_checks=True)
    for row in TABLE:
        if not row.url.startswith(("/api/", "/unfollow/", "/unsubscribe/")):
            role = "member" if "member" in row.post else "admin"
            with undone() as written:
                response = send(client, world, row, "POST", role)
            assert not written, row.url
            # Many of these forms would write nothing anyway, for want of their fields.
            if role in row.post:
                assert response.status_code == 403, row.url
