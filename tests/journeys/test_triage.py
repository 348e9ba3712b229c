import pytest
from playwright.sync_api import expect

from attestations.reports import file_report
from tests import loopback
from tests.attestations.moderating import make_moderator
from tests.journeys.steps import click, sign_in
from tests.mailbox import mail_to


@pytest.mark.django_db(transaction=True)
def test_three_clicks_retract_a_run_and_every_next_view_shows_it(live_server, open_page, starter, user):
    report = file_report(run=starter, reporter=user, category="incorrect_result", body="The output is never read.")
    run = starter.get_absolute_url()
    views = [run, f"{run}/cite.bib", starter.group.get_absolute_url(), f"{run}/badge.svg"]

    def say_retracted():
        return ["retracted" in loopback.get(live_server.url + view).raise_for_status().text.lower() for view in views]

    assert say_retracted() == [False] * 4
    page = open_page(live_server.url)
    sign_in(page, make_moderator(), "/admin/")

    page.get_by_role("link", name=report.reference).click()
    page.get_by_role("link", name="Retract the run").click()
    expect(page.get_by_label("Reason")).to_be_focused()
    page.keyboard.type("The kernel skips its work.")
    click(page, "Retract the run")

    expect(page.get_by_text("Retract the run: done")).to_be_visible()
    assert say_retracted() == [True] * 4
    [mail] = mail_to(user.email)
    assert mail.subject.endswith(f"Your report {report.reference}: run retracted")
    assert "The kernel skips its work." in mail.body
