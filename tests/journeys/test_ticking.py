"""Runs that are ticked for comparison stay ticked from one page of a list to the next."""

from playwright.sync_api import expect

from catalog.views.ranking import RANKS_A_PAGE
from tests.records import make_run


def test_a_run_ticked_on_one_page_is_compared_with_one_ticked_on_the_next(live_server, open_page):
    runs = [make_run(f"kernel {rank}", 1000 * rank) for rank in range(1, RANKS_A_PAGE + 2)]
    first, last = runs[0], runs[-1]
    page = open_page(live_server.url)
    page.goto(first.group.get_absolute_url())

    page.get_by_label(f"Compare {first.implementation.title}", exact=True).check()
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_label("and 1 ticked on other pages")).to_be_checked()
    page.get_by_label(f"Compare {last.implementation.title}", exact=True).check()
    page.get_by_role("button", name="Compare the ticked runs").click()

    expect(page.get_by_role("heading", name="Compare 2 runs")).to_be_visible()
    expect(page.locator(".conclusion")).to_contain_text(f"{first.implementation.title} (B) leads")
