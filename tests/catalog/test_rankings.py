"""What a group's page and the lists of records claim, and what they keep as the reader moves about."""

import html
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from kernelindex_kit.records.manifest import ENVIRONMENT, IMPLEMENTATION, RUN
from runs.models import Run
from runs.publishing.publish import publish
from tests.catalog.reading import rows, section, words
from tests.records import make_bundle, make_run, make_verdict

pytestmark = pytest.mark.django_db
PAGE = "/operations/test-norm"


def on_cuda(version, bundle):
    spec = {**bundle.environment.spec, "software": {"cudaToolkit": version}}
    environment = ENVIRONMENT.build({"name": "test"}, spec)
    run = RUN.build({"name": "run"}, {**bundle.run.spec, "environmentDigest": environment.digest})
    return replace(bundle, run=run, environment=environment)


def licensed(name, bundle):
    spec = {**bundle.implementation.spec, "licensing": {"declared": name}}
    implementation = IMPLEMENTATION.build(bundle.implementation.metadata, spec)
    run = RUN.build({"name": "run"}, {**bundle.run.spec, "implementationDigest": implementation.digest})
    return replace(bundle, run=run, implementation=implementation)


def publish_ranking(size):
    publish(make_bundle(f"k{rank}", round(1000 * 1.1**rank)) for rank in range(1, size + 1))
    return list(Run.objects.order_by("value"))


def test_a_group_with_no_ranked_run_borrows_no_headline(client):
    make_run("works elsewhere", 36_000, size=8)
    crashed = make_run("crashes", None, status="runtime_error")
    page = client.get(crashed.group.get_absolute_url()).text
    headline = words(page.partition('class="bests"')[2].partition("</nav>")[0])
    assert "n = 4096" in headline
    assert "no ranked run" in headline
    assert "36.0" not in headline


def test_groups_of_one_name_say_what_sets_them_apart(client):
    for version, ns in [("12.8", 13_100), ("13.0", 11_400)]:
        publish([on_cuda(version, make_bundle("fast", ns)), on_cuda(version, make_bundle("slow", 50_000))])
    query = "&".join(f"run={run.id}" for run in Run.objects.all())
    pages = ["/records", "/records/feed.xml", "/gpus/nvidia-b200", "/implementations/fast", PAGE, f"/compare?{query}"]
    for address in pages:
        text = client.get(address).text
        assert "n = 4096 · bf16 · CUDA: 12.8" in text, address
        assert "n = 4096 · bf16 · CUDA: 13.0" in text, address
    groups = client.get("/api/v1/groups?operation=test-norm").json()["items"]
    assert {one["group"]["distinction"] for one in groups} == {"CUDA: 12.8", "CUDA: 13.0"}


def test_a_group_is_labelled_only_with_what_is_needed_to_tell_it_apart(client):
    alone, measured, crashed = make_run(size=8), make_run(), make_run("crashes", None, status="runtime_error")
    labels = [Run.objects.get(pk=run.pk).group.label for run in (alone, measured, crashed)]
    assert labels == ["n = 8 · bf16", "n = 4096 · bf16", "n = 4096 · bf16 · no measurement"]


def test_the_licence_menu_has_those_of_every_page(client):
    publish_ranking(16)
    publish([licensed("BSD-3-Clause", make_bundle("last", 10**6))])
    assert "Any that is stated BSD-3-Clause MIT" in words(client.get(PAGE))


def test_a_run_far_down_links_to_its_own_part_of_the_ranking(client):
    run = publish_ranking(40)[29]
    links = re.findall(r'href="([^"]*cohort=[^"]*)"', client.get(run.get_absolute_url()).text)
    rankings = [section(client.get(html.unescape(link)), "ranking") for link in links]
    assert any("30 k30" in words(ranking) for ranking in rankings)
    ranking = next(ranking for ranking in rankings if "30 k30" in words(ranking))
    assert words(re.search(r'<tr aria-current="true">.*?</tr>', ranking, re.DOTALL)[0]).startswith("30 k30")
    first = re.search(r'href="([^"]*)">First', ranking)[1]
    assert rows(client.get(html.unescape(first)), "ranking")[0].startswith("1 k1")


def test_ticks_are_kept_from_page_to_page(live_server, open_page):
    publish_ranking(31)
    page = open_page(live_server.url)
    page.goto(PAGE)
    page.get_by_label("Compare k1", exact=True).check()
    page.get_by_label("Compare k2", exact=True).check()
    with page.expect_navigation():
        page.get_by_role("link", name="Next").click()
    page.get_by_label("Compare k16").check()
    with page.expect_navigation():
        page.get_by_role("link", name="Previous").click()
    assert page.get_by_label("Compare k2", exact=True).is_checked()
    page.get_by_label("Compare k2", exact=True).uncheck()
    page.get_by_role("button", name="Compare the ticked runs").click()
    assert re.fullmatch(r"k1 \(A\) leads: .* than k16 \(B\)\.", page.locator(".conclusion").inner_text())


def test_the_leaders_tick_is_kept_though_the_list_of_groups_shows_it_on_every_page(live_server, open_page):
    publish_ranking(31)
    make_run("other size", size=8)
    page = open_page(live_server.url)
    page.goto(PAGE)
    page.get_by_label("Compare k1", exact=True).check()
    with page.expect_navigation():
        page.get_by_role("link", name="Next").click()
    page.get_by_label("Compare k16").check()
    page.locator("#ranking").get_by_role("button", name="Compare the ticked runs").click()
    assert page.locator(".conclusion").inner_text().startswith("k1 (B) leads")


def test_after_back_the_filters_are_those_of_the_rows(live_server, open_page):
    make_verdict(publish_ranking(2)[1])
    page = open_page(live_server.url)
    page.goto(PAGE)
    page.get_by_label("Evidence").select_option("verified")
    page.get_by_role("button", name="Apply").click()
    page.wait_for_url("**evidence=verified**")
    page.go_back()
    assert page.locator("#ranking tbody tr").count() == 2
    assert page.get_by_label("Evidence").input_value() == ""


def test_repeats_are_one_entry_with_their_spread(client):
    publish(make_bundle("same", ns) for ns in (1000, 2000, 6390))
    make_run("rival", 20_000)
    ranked = [row for row in rows(client.get(PAGE), "ranking") if row[0].isdigit()]
    assert len(ranked) == 2
    assert ranked[0].startswith("1 same 3 repeats, 1.00 µs to 6.39 µs")


def test_only_a_group_that_was_won_has_a_record(client):
    publish(make_bundle("same", ns, size=1) for ns in (1000, 6390))
    publish([make_bundle("one", 5000, size=2), make_bundle("as good", 5010, size=2)])
    winner, _ = make_run("winner", 1000, size=3), make_run("loser", 2000, size=3)
    assert [one["holder"]["id"] for one in client.get("/api/v1/records").json()["items"]] == [str(winner.id)]
    feed = ElementTree.fromstring(client.get("/records/feed.xml").content)
    assert len(feed.findall("{*}entry")) == 1
    for address in ("/", "/records"):
        assert re.findall(r"n = (\d)", words(client.get(address))) == ["3"]


def test_a_run_that_is_alone_in_its_group_has_no_rank_to_boast_of(client):
    run, other = make_run(), make_run(size=8)
    query = f"?run={run.id}&run={other.id}"
    subjects = run.group.operation, run.implementation, run.implementation.project, run.source
    addresses = [f"/compare{query}", f"/compare.md{query}", f"/runs/{run.id}/badge.svg"]
    for address in addresses + [one.get_absolute_url() for one in subjects]:
        response = client.get(address)
        assert response.status_code == 200, address
        assert not re.search(r"\b(1|best)\s+of\s+1\b", response.text, re.IGNORECASE), address
