"""A newcomer reads a run, attests and reports, and a moderator answers."""

import pytest
from playwright.sync_api import expect

from attestations.models import Note
from attestations.notes import post_attestation
from tests.attestations.moderating import make_moderator
from tests.journeys.steps import click, sign_in
from tests.mailbox import link_in, mail_to
from tests.records import PASSWORD

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.parametrize("scripts", [True, False], ids=["with JavaScript", "without JavaScript"]),
]


def test_sign_up_read_cite_attest_report_and_triage(live_server, settings, open_page, starter, scripts):
    settings.SITE_URL = live_server.url
    page = open_page(live_server.url, java_script_enabled=scripts, permissions=["clipboard-read", "clipboard-write"])
    page.goto(starter.get_absolute_url())
    expect(page.locator("h1")).to_contain_text("PyTorch eager on NVIDIA H100")
    expect(page.get_by_text("Rank 2 of 2")).to_be_visible()

    page.get_by_text("Show manifest").click()
    expect(page.locator("#manifest pre")).to_be_visible()
    page.get_by_text("Hide manifest").click()
    expect(page.locator("#manifest pre")).to_be_hidden()

    expect(page.locator("#cite-text")).to_contain_text(starter.digest)
    if scripts:
        click(page.locator("#cite"), "Copy")
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        assert starter.digest in page.evaluate("navigator.clipboard.readText()")

    page.get_by_text("Add a reproduction or note").click()
    page.get_by_label("Reproduced", exact=True).check()
    page.get_by_label("Your note").fill("Same within **noise**.")
    page.get_by_label("Measured time").fill("3.02")
    page.get_by_label("Your GPU").fill("H100 SXM")
    click(page.locator("#notes"), "Sign in to continue")
    page.get_by_role("link", name="Sign up").click()
    for name, typed in {"username": "grace", "email": "grace@example.org", "password1": PASSWORD}.items():
        page.fill(f"[name={name}]", typed)
    click(page, "Sign up")
    expect(page.locator("h1")).to_have_text("Check your mail")
    page.goto(link_in(*mail_to("grace@example.org")))
    click(page, "Confirm")

    expect(page.get_by_label("Your note")).to_have_value("Same within **noise**.")
    click(page, "Post")
    expect(page.get_by_text("Give the time a unit")).to_be_visible()
    page.get_by_label("Measured time").fill("3.02ms")
    click(page, "Post")
    expect(page.locator("#notes")).to_contain_text("1 person reproduced it")
    expect(page.locator("#notes")).to_contain_text("1.01× the claim")
    expect(page.get_by_role("link", name="Reported evidence")).to_be_visible()

    page.get_by_text("Report an issue with this run").click()
    page.get_by_label("Comparability").check()
    page.get_by_label("Details").fill("The driver is not recorded.")
    click(page, "Send")
    reference = page.get_by_text("R-").last.inner_text().split()[-1]

    moderators_page = open_page(live_server.url, java_script_enabled=scripts)
    sign_in(moderators_page, make_moderator(), "/admin/")
    moderators_page.get_by_role("link", name=reference).click()
    moderators_page.get_by_role("link", name="Resolve", exact=True).click()
    moderators_page.get_by_label("Reason").fill("The source never published it.")
    click(moderators_page, "Resolve")
    expect(moderators_page.get_by_text("Nothing waits")).to_be_visible()

    page.goto(link_in(mail_to("grace@example.org")[-1], reference))
    expect(page.get_by_text("The source never published it.")).to_be_visible()


def test_preview_query_edit_reply_flag_and_withdraw(live_server, open_page, starter, user, admin, scripts):
    theirs = post_attestation(run=starter, author=admin, type="environment_note", body="Clocks were locked.")
    page = open_page(live_server.url, java_script_enabled=scripts)
    sign_in(page, user, starter.get_absolute_url())
    page.get_by_text("Add a reproduction or note").click()
    page.get_by_label("Your note").fill("On `H200`.")
    click(page, "Preview")
    expect(page.locator("form .note-body code")).to_have_text("H200")
    page.get_by_label("Reproduced", exact=True).check()
    page.get_by_label("Your GPU").fill("H200")
    click(page, "Post")
    click(page, "Post anyway")
    expect(page.get_by_text("Not counted as agreement")).to_be_visible()
    mine = page.locator(f"#note-{Note.objects.get(author=user).pk}")

    if scripts:
        page.locator(f"#note-{theirs.pk}").get_by_role("link", name="Reply").click()
        page.get_by_label("Your reply").fill("Half a reply")
    mine.get_by_role("link", name="Edit").click()
    page.locator("form[action$=edit]").get_by_label("Environment note").check()
    click(page, "Save")
    expect(page.get_by_text("Your changes are saved.")).to_be_visible()
    expect(mine.locator(".byline")).to_contain_text("edited")
    if scripts:
        expect(page.get_by_label("Your reply")).to_have_value("Half a reply")
        page.get_by_role("link", name="Cancel").click()
        expect(page.get_by_label("Your reply")).to_have_count(0)

    mine.get_by_role("link", name="Withdraw").click()
    click(page, "Withdraw")
    expect(mine).to_have_count(0)

    page.get_by_role("link", name="Flag").click()
    page.get_by_label("Why should a moderator").fill("Off topic.")
    click(page, "Flag")
    expect(page.get_by_text("A moderator will look at this note.")).to_be_visible()

    page.get_by_role("link", name="Reply").click()
    page.get_by_label("Your reply").fill("At what speed?")
    click(page, "Post reply")
    expect(page.locator(".reply")).to_contain_text("At what speed?")
