"""The sign-in, account and admin pages, in Chromium."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.journeys.steps import click, sign_in
from tests.people.activity import take_part
from tests.records import PASSWORD, make_run

PAGES = [
    "/account",
    "/people/root",
    "/account/delete",
    "/accounts/email/",
    "/accounts/2fa/totp/activate/",
    "/admin/",
    "/admin/accounts/user/",
    "/admin/attestations/report/?queue=waiting",
]


@pytest.mark.one_setup
def test_pages_keep_to_the_policy_fit_a_phone_and_pass_axe(live_server, open_page, admin):
    take_part(admin)
    page, errors = open_page(live_server.url, viewport={"width": 390, "height": 800}), []
    page.on("console", lambda message: message.type == "error" and errors.append((page.url, message.text)))
    sign_in(page, admin, "/accounts/reauthenticate/")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Confirm").click()
    for url in PAGES:
        page.goto(url)
        assert page.url.endswith(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, url
        # Preloading would have axe add styles of its own, which the policy refuses.
        found = Axe().run(page, options={"preload": False}).response["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in found] == [], url
    assert errors == []


def test_the_mastheads_sign_in_link_keeps_a_typed_note(live_server, open_page, user, starter):
    page = open_page(live_server.url)
    page.goto(starter.get_absolute_url())
    page.get_by_text("Add a reproduction or note").click()
    page.get_by_label("Your note").fill("Half a note")
    page.get_by_role("link", name="Sign in", exact=True).first.click()
    page.fill("[name=login]", user.username)
    page.fill("[name=password]", PASSWORD)
    click(page, "Sign in")
    assert page.get_by_label("Your note").input_value() == "Half a note"


def test_following_swaps_the_button_in_place(live_server, open_page, user, starter):
    page = open_page(live_server.url)
    sign_in(page, user, starter.get_absolute_url())
    page.get_by_role("button", name="Follow").click()
    page.get_by_role("button", name="Unfollow").click()
    page.get_by_role("button", name="Follow", exact=True).wait_for()
    assert not user.follows.exists()


@pytest.mark.parametrize("code", ["x = 1", "\n\nx = 1\n\n", "x = 1\r\ny = '<\t>'\r\n"], ids=["bare", "padded", "CRLF"])
def test_copied_source_is_the_file_to_the_character(live_server, open_page, code):
    page = open_page(live_server.url, permissions=["clipboard-read", "clipboard-write"])
    page.goto(make_run(code=code).get_absolute_url())
    page.locator("[data-copy=source-code]").click()
    page.get_by_role("button", name="Copied").wait_for()
    assert page.evaluate("navigator.clipboard.readText()") == code
