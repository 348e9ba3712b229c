import csv
import io
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from attestations.reports import file_report
from attestations.triage import investigate_report
from backplane.links import url_for
from catalog.views import crawlers
from catalog.wording.rates import rates_in_words
from runs.models import Artifact, Run
from runs.publishing.corrections import retract_run, take_down_artifact
from tests.catalog.reading import rows, section, words
from tests.records import make_run, make_verdict

pytestmark = pytest.mark.django_db
ATOM = "{http://www.w3.org/2005/Atom}"


def test_an_empty_index_has_every_front_page(client):
    for route in crawlers.MAIN_PAGES:
        assert client.get(url_for(route)).status_code == 200, route


def test_home_counts_a_reruns_own_measurement_apart(client):
    claim = make_run("claim", code="pass", samples="[1]")
    make_run("bare")
    make_verdict(claim, measurement=make_run("claim", 1_000_001, source="reruns", code="pass"))
    totals = {"runs": 2, "reported": 1, "reproducible": 0, "verified": 1, "replicated": 0, "rerunMeasurements": 1}
    assert client.get("/api/v1/totals").json() == totals
    response = client.get("/")
    assert "Runs 2 on NVIDIA B200 Reported 1" in words(response)
    assert ["Verified" in row for row in rows(response, "runs")] == [True]


def test_a_retracted_record_returns_to_the_one_before(client, admin):
    make_run("alone", size=8)
    runs = [make_run(f"k{day}", 1000 // day, observed=f"2026-06-0{day}T00:00:00Z") for day in (1, 2, 4)]
    assert "Held by k4 Before by k2" in words(client.get("/records"))
    retract_run(run=runs[-1], actor=admin, reason="Mistimed.")
    assert "Held by k2 Before by k1" in words(client.get("/records"))
    (entry,) = ElementTree.fromstring(client.get("/records/feed.xml").content).iter(f"{ATOM}entry")
    assert entry.findtext(f"{ATOM}id") == runs[1].id.urn
    assert "2.00× faster than k1" in entry.findtext(f"{ATOM}summary")


def test_badges_show_a_dispute_and_a_retraction_on_the_next_request(client, user, admin):
    run = make_run()

    def badges():
        paths = f"/runs/{run.id}/badge.svg", "/implementations/kernel/badge.svg"
        return {ElementTree.fromstring(client.get(path).content).get("aria-label") for path in paths}

    assert badges() == {"KernelIndex: 1.00 ms on NVIDIA B200 · Reported"}
    report = file_report(run=run, reporter=user, category="other", body="Too quick.")
    investigate_report(report=report, actor=admin, reason="Worth a look.")
    assert badges() == {"KernelIndex: Disputed · 1.00 ms on NVIDIA B200"}
    assert client.get(f"/api/v1/runs/{run.id}").json()["lifecycle"]["disputed"]
    retract_run(run=run, actor=admin, reason="Mistimed.")
    [badge] = badges()
    assert badge.startswith("KernelIndex: Retracted")
    assert "1.00 ms" not in badge


def test_revisions_share_a_slug_and_diff_against_each_other(client, admin):
    old = make_run(code="a = 1\nb = 2\n", observed="2026-01-01T00:00:00Z").implementation
    new = make_run(code="a = 1\nb = 3 < 4\n").implementation
    assert new.digest in client.get("/implementations/kernel").text
    assert old.digest in client.get(old.get_absolute_url()).text
    diff = f"{new.get_absolute_url()}&against={old.digest[7:19]}"
    assert "a = 1 -b = 2 +b = 3 < 4" in words(section(client.get(diff), "changes"))
    take_down_artifact(artifact=Artifact.objects.get(pk=old.source_digest), actor=admin, reason="The owner asked.")
    assert "b = 2" not in words(client.get(diff))
    assert client.get("/implementations/kernel?revision=000000000000").status_code == 404


def test_a_time_that_no_card_can_reach_is_flagged(client):
    real, unreal = (make_run(name, time, size=10**9) for name, time in [("a", 10**6), ("b", 10**4)])
    assert rates_in_words(real).startswith("4,000 GB/s, 50% of the memory peak")
    assert rates_in_words(unreal).startswith("400,000 GB/s, 5,000% of the memory peak")
    assert ["Beyond" in row for row in rows(client.get("/operations/test-norm"), "ranking")] == [True, False]
    assert rates_in_words(make_run("c", status="timeout")) == ""
    assert rates_in_words(make_run("d", figure=(5, "ms"))) == ""


def test_names_stay_text_in_every_format(client):
    name = '=1+1 <script>x</script> | [a](b) "q"\n\x0b&'
    runs = [
        make_run(f"{name}{size}{day}", size // day, observed=f"2026-06-0{day}T00:00:00Z", size=size, **fields)
        for size in (20, 40)
        for day in (1, 2)
        for fields in [{"operation": name, "author": name, "gpu": name}]
    ]
    run, query = runs[0], f"?run={runs[0].id}&run={runs[1].id}"
    subjects = run.group.operation, run.group.gpu, run.implementation, run.implementation.project, run.source
    for path in [
        f"/compare{query}",
        *(one.get_absolute_url() for one in subjects),
        *(url_for(route) for route in crawlers.MAIN_PAGES),
    ]:
        response = client.get(path)
        assert (response.status_code, "<script>x" in response.text) == (200, False), path
    for path in ("/records/feed.xml", f"/runs/{run.id}/badge.svg"):
        elements = [*ElementTree.fromstring(client.get(path).content).iter()]
        assert not any(
            one.tag.endswith("script") or (one.get("type") == "html" and "<" in one.text) for one in elements
        )
    table = [*csv.DictReader(io.StringIO(client.get(f"/compare.csv{query}").text))]
    assert [row["implementation"][:5] for row in table] == ["'=1+1"] * 2
    drawn = MarkdownIt("commonmark").enable("table").render(client.get(f"/compare.md{query}").text)
    assert ("<script>" in drawn, 'href="b"' in drawn, "| [a](b)" in drawn) == (False, False, True)


def test_sitemaps_list_every_run_once(client, starter, monkeypatch):
    monkeypatch.setattr(crawlers, "ADDRESSES_A_FILE", 3)

    def addresses(url):
        return [entry[0].text for entry in ElementTree.fromstring(client.get(url).content)]

    listed = [url for sitemap in addresses("/sitemap.xml") for url in addresses(sitemap)]
    assert sorted(url for url in listed if "/runs/" in url) == sorted(run.permalink for run in Run.objects.all())
    assert {client.get(url).status_code for url in listed} == {200}
    assert "Sitemap: http://127.0.0.1:8000/sitemap.xml" in client.get("/robots.txt").text


def test_a_filtered_page_names_its_plain_address_as_canonical(client, starter):
    address = starter.group.get_absolute_url()
    head = client.get(f"{address}&evidence=verified&utm_source=x").text
    assert f'<link rel="canonical" href="http://127.0.0.1:8000{address}">' in head
    assert '<meta property="og:title" content="Conv2d ReLU HardSwish on NVIDIA H100 80GB HBM3">' in head


def test_a_dispute_reaches_the_lists_that_were_drawn_before_it(client, user, admin):
    rival, run = make_run("rival", 2000), make_run("leader", 1000, observed="2026-06-02T00:00:00Z")
    subjects = run.group, run.group.gpu, run.implementation, run.implementation.project, run.source
    addresses = [one.get_absolute_url() for one in subjects] + ["/", "/records", "/records/feed.xml", "/api/v1/records"]
    addresses += [f"/compare{form}?run={run.id}&run={rival.id}" for form in ("", ".md", ".csv")]
    assert [address for address in addresses if "Disputed" in client.get(address).text] == []
    report = file_report(run=run, reporter=user, category="other", body="Too quick.")
    investigate_report(report=report, actor=admin, reason="Worth a look.")
    assert [address for address in addresses if "Disputed" not in client.get(address).text] == []


def test_a_card_has_one_page_whichever_way_it_is_spelt(client):
    make_run(gpu="NVIDIA H200")
    assert client.get("/gpus/h200-sxm", follow=True).redirect_chain == [("/gpus/nvidia-h200", 302)]


def test_the_page_of_an_unknown_card_says_that_it_stands_alone(client):
    known, unknown = make_run(), make_run(gpu="NVIDIA B200 Turbo")
    assert "is not a GPU that the index knows" in words(client.get(unknown.group.gpu.get_absolute_url()))
    assert "is not a GPU" not in words(client.get(known.group.gpu.get_absolute_url()))
