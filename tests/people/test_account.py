import json

import pytest
from django.apps import apps
from django.contrib.auth import get_user
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from accounts.suspension import lift_suspension, suspend_user
from accounts.tokens import create_token
from attestations.notes import post_reply
from runs.publishing.corrections import retract_run
from tests.people.activity import MARKUP, take_part
from tests.records import PASSWORD, fresh, make_run, make_user


@pytest.fixture
def user(db):
    return make_user("lovelace")


@pytest.fixture
def signed_in(client, user):
    client.force_login(user)
    return client


def delete(client, username):
    client.post(client.get("/account/delete").url, {"password": PASSWORD})
    return client.post("/account/delete", {"username": username})


def test_the_account_page_links_to_everything_of_mine_and_nothing_of_others(signed_in, user):
    take_part(user)
    take_part(other := make_user("grace"), 1)
    page = signed_in.get("/account").text
    for person in (user, other):
        for rows in (person.notes, person.reports, person.submissions, person.reruns):
            assert (f'href="{rows.get().get_absolute_url()}"' in page) == (person == user)
        assert (f"/account/tokens/{person.tokens.get().pk}/revoke" in page) == (person == user)
    assert "<img" not in page


@pytest.mark.parametrize("url", ["/account", "/people/lovelace"])
def test_queries_do_not_grow_with_what_a_person_has_done(signed_in, user, url, django_assert_num_queries):
    take_part(user)
    with CaptureQueriesContext(connection) as first:
        assert "kernel 0" in signed_in.get(url).text
    expected = len(first)
    for number in range(1, 4):
        take_part(user, number)
    with django_assert_num_queries(expected):
        assert "kernel 0" in signed_in.get(url).text


def test_long_lists_are_paged(signed_in, user):
    for number in range(11):
        create_token(user=user, name=f"token {number}.", scopes=["attest"])
    assert "token 0." not in signed_in.get("/account?tokens=µ").text
    assert "token 0." in signed_in.get("/account?tokens=2").text


def test_a_profile_shows_only_what_is_public(client, user):
    run = take_part(user)
    page = client.get("/people/lovelace").text
    assert "my note &lt;img" in page
    assert run.get_absolute_url() in page
    assert not any(text in page for text in (user.email, user.reports.get().reference, "my token", "<img"))


def test_suspension_hides_posts_on_the_next_request_and_can_be_lifted(client, user, admin):
    pages = [take_part(user).get_absolute_url(), "/people/lovelace"]
    assert all("my note" in client.get(page).text for page in pages)
    suspend_user(user=user, actor=admin, reason="Spam.")
    assert not any("my note" in client.get(page).text for page in pages)
    (own := Client()).force_login(user)
    assert "The reason: Spam." in own.get("/account").text
    lift_suspension(user=user, actor=admin, reason="A mistake.")
    assert all("my note" in client.get(page).text for page in pages)


def test_a_token_is_shown_once_keeps_to_its_scopes_and_can_be_revoked(signed_in, user):
    def post(what, **body):
        url, headers = f"/api/v1/runs/{run.pk}/{what}", {"Authorization": f"Bearer {secret}"}
        return Client().post(url, {"body": "Hello", **body}, "application/json", headers=headers).status_code

    run, form = make_run(), {"name": "CI", "scopes": ["attest"]}
    made = signed_in.post("/account/tokens", form)
    secret = made.context["secret"]
    assert secret in made.text
    assert "no-store" in made["Cache-Control"]
    assert signed_in.post("/account/tokens", form).status_code == 422
    assert secret not in signed_in.get("/account").text + json.dumps(whole_database())
    assert (post("attestations", type="environment_note"), post("reports", category="other")) == (201, 403)
    signed_in.post(f"/account/tokens/{user.tokens.get().pk}/revoke")
    assert post("attestations", type="environment_note") == 401


def test_a_token_without_a_scope_is_refused_and_its_name_kept(signed_in):
    refused = signed_in.post("/account/tokens", {"name": "nightly run"})
    assert "Choose at least one" in refused.text
    assert 'value="nightly run"' in refused.text


def test_the_download_holds_my_data_and_no_secret(signed_in, user):
    take_part(user)
    take_part(make_user("grace"), 1)
    response = signed_in.get("/account/data.json")
    data = response.json()
    assert data["account"]["email"] == user.email
    assert all(
        len(data[name]) == 1 for name in ("notes", "reports", "submissions", "reruns", "follows", "tokens", "runs")
    )
    assert data["notes"][0]["body"] == f"my note {MARKUP}"
    assert not any(text in response.text for text in (user.password, user.tokens.get().digest, "grace"))


def whole_database():
    return [str(list(model.objects.values())) for model in apps.get_models()]


def test_deletion_leaves_no_personal_data_and_whole_records(signed_in, user):
    run, elsewhere = take_part(user), Client()
    elsewhere.force_login(user)
    post_reply(parent=user.notes.get(), author=make_user("grace"), body="their reply")
    retract_run(run=make_run("mistake", submitter=user), actor=user, reason="My mistake.")
    assert "my note" in Client().get(run.get_absolute_url()).text
    assert delete(signed_in, "lovelace").url == "/"
    everything = " ".join(whole_database())
    assert not [
        text for text in ("lovelace", "my note", "my report", "my submission", "my token") if text in everything
    ]
    page = Client().get(run.get_absolute_url()).text
    assert ("their reply" in page, "my note" in page, "lovelace" in page) == (True, False, False)
    assert (fresh(run).digest, fresh(run).standing.rank, user.decisions.count()) == (run.digest, 1, 1)
    assert get_user(elsewhere).is_anonymous
    assert Client().get(f"/people/deleted-{user.pk}").status_code == 404


def test_deletion_takes_the_password_and_the_typed_name(signed_in):
    assert "reauthenticate" in signed_in.post("/account/delete", {"username": "lovelace"}).url
    signed_in.logout()
    signed_in.login(username="lovelace", password=PASSWORD)
    assert delete(signed_in, "someone").status_code == 422
    assert get_user(signed_in).is_active


def test_the_only_admin_cannot_leave(client, admin):
    client.force_login(admin)
    assert "only admin" in delete(client, "root").text
    assert get_user(client) == admin


def test_a_profile_is_found_whatever_the_case_of_its_name(client, user):
    assert client.get("/people/LoveLace").url == "/people/lovelace"
    assert client.get("/people/nobody").status_code == 404


def test_a_rerun_without_a_verdict_shows_its_state(client, user):
    take_part(user)
    client.force_login(user)
    page = client.get("/account").text
    assert ">None<" not in page
    assert f">{user.reruns.get().get_state_display()}<" in page


def test_every_list_of_a_persons_runs_shows_their_standing(client, user, admin):
    retract_run(run=take_part(user), actor=admin, reason="Wrong")
    client.force_login(user)
    for url, lists in {
        "/account": ["notes", "reports", "reruns", "follows"],
        user.get_absolute_url(): ["notes", "runs"],
    }.items():
        page = client.get(url).text
        for name in lists:
            section = page.partition(f'<section id="{name}">')[2].partition("</section>")[0]
            assert 'data-standing="retracted"' in section, (url, name)
