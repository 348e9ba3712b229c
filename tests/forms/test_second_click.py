"""Who is given a form's first answer, and for how long."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import pytest
from django.contrib.auth import get_user
from django.db import OperationalError, connection
from django.utils import timezone

from accounts.models import ApiToken, Receipt
from accounts.receipts import SentForm
from accounts.tasks import tidy
from accounts.tokens import create_token, token_digest
from kernelindex import second_click
from people.views import account
from tests import loopback
from tests.forms.filling import fill, new_browser, submit, twin_of
from tests.journeys.steps import sign_in
from tests.records import PASSWORD, make_run


@pytest.fixture
def member(user):
    return new_browser(user)


@pytest.fixture
def token_form(member):
    return fill(member.get("/account"), name="CI", scopes="attest")


def secret_in(page):
    return re.search(r"ki_[\w-]+", page.text)[0]


def test_a_secret_is_shown_to_both_clicks_and_stored_for_neither(member, token_form):
    [secret] = {secret_in(token_form.send(member)) for _ in range(2)}
    stored = bytes(Receipt.objects.get().answer)
    assert secret.encode() not in stored
    assert stored.startswith(b"gAAAAA")


def test_after_a_minute_the_answer_is_forgotten(member, token_form):
    token_form.send(member)
    Receipt.objects.update(expires_at=timezone.now())
    assert "You have a token of this name" in token_form.send(member).text
    Receipt.objects.update(expires_at=timezone.now())
    tidy()
    assert not Receipt.objects.exists()


def test_after_signing_out_the_old_cookies_get_no_answer(member, token_form):
    token_form.send(member)
    copied = twin_of(member)
    submit(member, "/account", "/logout/")
    assert token_form.send(copied).url.startswith("/accounts/login/")


def test_another_browser_that_is_made_to_send_the_same_sign_in_is_not_signed_in(user):
    owner, stranger = new_browser(), new_browser()
    stranger.get("/accounts/login/")
    form = fill(owner.get("/accounts/login/"), login="ada", password=PASSWORD)
    form.send(owner)
    assert (form.send(stranger).status_code, get_user(stranger).is_anonymous) == (403, True)


def test_a_form_sent_again_after_another_acts_again(member, user):
    turn_off = fill(member.get("/account"), off="")
    turn_off.send(member)
    submit(member, "/account", on="")
    turn_off.send(member)
    user.refresh_from_db()
    assert not user.wants_mail


def test_the_same_form_with_other_values_or_another_file_is_another_post(member, token_form):
    token_form.send(member)
    token_form.values["name"] = "Nightly"
    token_form.send(member)
    assert ApiToken.objects.count() == 2
    upload = fill(member.get("/submit"), files=b"one")
    first = upload.send(member).url
    upload.values["files"] = b"two"
    assert upload.send(member).url != first


def test_a_form_that_met_an_outage_can_be_sent_again(member, token_form, monkeypatch):
    def locked(**details):
        raise OperationalError("database is locked")

    with monkeypatch.context() as outage:
        outage.setattr(account, "create_token", locked)
        assert token_form.send(member).status_code == 503
    assert secret_in(token_form.send(member))


def test_a_click_that_outwaits_the_first_is_handed_back_and_then_gets_its_answer(
    transactional_db, member, token_form, monkeypatch
):
    begun, may_end, twin = Event(), Event(), twin_of(member)

    def slowly(**details):
        begun.set()
        may_end.wait(30)
        return create_token(**details)

    monkeypatch.setattr(account, "create_token", slowly)
    monkeypatch.setattr(second_click, "MOST_SECONDS", 0.1)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(lambda: (token_form.send(member), connection.close())[0])
        begun.wait(30)
        handed_back = token_form.send(twin)
        may_end.set()
    assert (handed_back.status_code, "CI" in handed_back.text) == (503, True)
    assert secret_in(token_form.send(twin)) == secret_in(first.result())


def test_in_a_browser_a_second_click_on_create_token_still_shows_the_secret(live_server, open_page, user, monkeypatch):
    """The browser abandons its first request, which the server carries out all the same."""
    twin_came, claim = Event(), SentForm.claim

    def watched_claim(form):
        first = claim(form)
        if not first:
            twin_came.set()
        return first

    def slowly(**details):
        twin_came.wait(20)
        return create_token(**details)

    page = open_page(live_server.url)
    sign_in(page, user, "/account")
    monkeypatch.setattr(SentForm, "claim", watched_claim)
    monkeypatch.setattr(account, "create_token", slowly)
    page.get_by_text("New token").click()
    page.get_by_label("Name").fill("CI")
    page.get_by_label("Post attestations").check()
    page.get_by_role("button", name="Create token").evaluate(
        "button => { button.click(); setTimeout(() => button.click(), 500); }"
    )
    secret = page.locator("#secret").inner_text()
    assert (token_digest(secret), twin_came.is_set()) == (ApiToken.objects.get().digest, True)


def test_in_a_browser_a_double_click_on_follow_does_not_press_the_unfollow_that_replaces_it(
    live_server, open_page, user
):
    page, sent = open_page(live_server.url), []
    sign_in(page, user, make_run().get_absolute_url())
    page.on("request", lambda request: sent.append(request.post_data))
    page.get_by_role("button", name="Follow", exact=True).click()
    page.get_by_role("button", name="Unfollow").hover()
    page.wait_for_selector("form.htmx-added, form.htmx-settling", state="detached")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.reload()
    assert [body for body in sent if body and "unfollow" in body] == []
    assert user.follows.count() == 1


@pytest.mark.usefixtures("migrated_index")
def test_a_real_index_answers_each_of_many_clicks_on_sign_up(index):
    with httpx.Client(base_url=index.start().url, timeout=60) as visitor:
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', visitor.get("/accounts/signup/").text)[1]
        cookies = dict(visitor.cookies)
    form = {"csrfmiddlewaretoken": token, "username": "grace", "email": "grace@example.org", "password1": PASSWORD}

    def click(_):
        """A 503 asks for the form to be sent again, which a busy machine can cause."""
        for _ in range(10):
            answer = loopback.post(f"{index.url}/accounts/signup/", data=form, cookies=cookies)
            if answer.status_code != 503:
                break
        return answer.status_code, answer.cookies.get("sessionid")

    with ThreadPoolExecutor() as pool:
        [(status, session)] = set(pool.map(click, range(4)))
    assert (status, bool(session)) == (302, True)
