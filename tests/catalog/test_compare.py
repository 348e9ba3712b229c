import csv
import io

import pytest

from runs.models import Run
from runs.publishing.corrections import retract_run
from runs.publishing.publish import publish
from tests.catalog.reading import words
from tests.records import make_bundle, make_run

pytestmark = pytest.mark.django_db


def compare(client, *runs, path="/api/v1/compare"):
    return client.get(path, {"run": [run.id for run in runs]})


def test_runs_of_one_group_get_a_winner_and_a_ratio_with_its_interval(client):
    slow, fast = make_run("slow", 200, interval=(180, 220)), make_run("fast", 100, interval=(90, 110))
    reply = compare(client, slow, fast).json()
    assert reply["winner"] == str(fast.id)
    assert reply["runs"][1]["ratio"] == {"value": 0.5, "low": 90 / 220, "high": 110 / 180, "unit": "ns"}
    assert "fast (B) leads: 2.00× faster than slow (A)." in words(compare(client, slow, fast, path="/compare"))


def test_runs_that_share_a_rank_have_no_winner(client):
    reply = compare(client, make_run("a", 100, interval=(90, 110)), make_run("b", 105, interval=(95, 115))).json()
    assert (reply["winner"], reply["conclusion"]) == (None, "No winner: a (A) and b (B) are tied.")


def test_no_ratio_crosses_groups_in_any_format(client):
    runs = make_run("a", 100), make_run("b", 700, gpu="L4", size=8)
    reply = compare(client, *runs).json()
    assert (reply["comparable"], reply["winner"], [run["ratio"] for run in reply["runs"]]) == (False, None, [None] * 2)
    assert {"part": "workload", "field": "n", "values": ["4096", "8"]} in reply["differences"]
    for path in ("/compare", "/compare.md"):
        text = compare(client, *runs, path=path).text
        assert "differ in workload and environment" in text
        assert "×" not in text
    table = csv.DictReader(io.StringIO(compare(client, *runs, path="/compare.csv").text))
    assert [row["ratio_in_group"] for row in table] == ["", ""]


def test_mixed_groups_keep_their_ratios_inside_each(client):
    runs = make_run("a", 100), make_run("b", 10, size=8), make_run("c", 300), make_run("d", 40, size=8)
    reply = compare(client, *runs).json()
    assert (reply["winner"], [run["ratio"]["value"] for run in reply["runs"]]) == (None, [1, 1, 3, 4])


def test_a_retracted_run_neither_wins_nor_is_the_baseline(client, admin):
    runs = make_run("gone", 1), make_run("a", 100), make_run("b", 200)
    retract_run(run=runs[0], actor=admin, reason="Mistimed.")
    reply = compare(client, *runs).json()
    assert reply["winner"] == str(runs[1].id)
    assert [run["ratio"] and run["ratio"]["value"] for run in reply["runs"]] == [None, 1, 2]


def test_a_run_named_by_id_digest_and_address_counts_once(client):
    one, other = make_run("a"), make_run("b")
    response = client.get("/compare", {"run": [str(one.id).upper(), one.digest, "", f" {other.permalink}#cite"]})
    assert "Compare 2 runs" in words(response)


def test_too_many_too_few_and_unknown_runs_are_explained(client):
    runs = [make_run(f"k{number}", 100 + 10 * number) for number in range(9)]
    assert compare(client, *runs[:8], path="/compare").status_code == 200
    response = compare(client, *runs, path="/compare")
    assert (response.status_code, "at most 8 runs" in response.text) == (400, True)
    assert "+ k1 rank 2" in words(compare(client, runs[0], path="/compare"))
    assert compare(client, runs[0], path="/compare.csv").status_code == 400
    response = client.get("/compare", {"run": [runs[0].id, "nonsense"]})
    assert (response.status_code, "“nonsense”" in response.text) == (404, True)


def test_ticked_runs_are_compared_without_javascript(live_server, open_page):
    make_run("fast", 100), make_run("slow", 300)
    page = open_page(live_server.url, java_script_enabled=False)
    page.goto("/operations/test-norm")
    page.get_by_label("Baseline").select_option(label="2. slow")
    page.get_by_role("button", name="Apply").click()
    page.get_by_text("3.00× faster").wait_for()
    page.get_by_label("Compare fast").check()
    page.get_by_label("Compare slow").check()
    page.get_by_role("button", name="Compare the ticked runs").click()
    assert page.locator(".conclusion").inner_text() == "fast (A) leads: 3.00× faster than slow (B)."


@pytest.mark.parametrize("source", ["kernelbench", "gpumode-kernelbot"])
@pytest.mark.parametrize("intervals", [[(900, 1100), (905, 1105)], [None, None]])
def test_a_lead_within_noise_is_no_win_even_on_a_leaderboard(client, source, intervals):
    publish(
        [make_bundle("a", 1000, interval=intervals[0]), make_bundle("b", 1005, interval=intervals[1])], source=source
    )
    runs = Run.objects.order_by("value")
    assert compare(client, *runs).json()["winner"] is None
    text = words(compare(client, *runs, path="/compare"))
    assert "No winner" in text
    assert "within noise" in text
    assert "slower" not in text


def test_a_lead_within_the_spread_of_repeats_is_no_win(client):
    bundles = [make_bundle("uneven", ns) for ns in (900, 1000, 2000)] + [make_bundle("steady", 1500)]
    publish(bundles, source="gpumode-kernelbot")
    reply = compare(client, Run.objects.get(value=1000), Run.objects.get(value=1500)).json()
    assert reply["conclusion"] == "No winner: uneven (A) and steady (B) differ by no more than noise."


@pytest.mark.parametrize("source", ["flashinfer-bench", "gpumode-kernelbot"])
@pytest.mark.parametrize("second_name", ["kernel", "renamed"])
def test_a_kernel_does_not_beat_itself_in_any_format(client, source, second_name):
    publish([make_bundle("kernel", 100, code="pass"), make_bundle(second_name, 639, code="pass")], source=source)
    runs = Run.objects.order_by("value")
    reply = compare(client, *runs).json()
    assert reply["winner"] is None
    assert "repeats of one kernel" in reply["conclusion"]
    for path in ("/compare", "/compare.md", "/compare.csv", "/api/v1/compare"):
        assert "6.39" not in compare(client, *runs, path=path).text


def test_a_kernel_does_not_beat_itself_beside_a_third_run(client):
    entries = [("kernel", 100, "pass"), ("copy", 200, "pass"), ("other", 400, "...")]
    publish([make_bundle(name, ns, code=code) for name, ns, code in entries], source="gpumode-kernelbot")
    reply = compare(client, *Run.objects.order_by("value")).json()
    assert reply["conclusion"] == "No winner: kernel (A) and copy (B) are the same kernel."
    assert [run["ratio"] and run["ratio"]["value"] for run in reply["runs"]] == [1, None, 4]


def test_a_short_digest_names_a_run(client):
    one, two = make_run("one"), make_run("two", 5)
    assert "Compare 2 runs" in words(client.get("/compare", {"run": [one.digest[7:19], two.digest[:19]]}))


def test_a_mistyped_run_costs_neither_the_comparison_nor_what_was_typed(client):
    one, two = make_run("one"), make_run("two", 5)
    response = client.get("/compare", {"run": [one.id, two.id, "01a0-typo"]})
    assert response.status_code == 404
    assert "No run has the id or digest “01a0-typo”" in words(response)
    assert "two (B) leads" in words(response)
    assert 'value="01a0-typo"' in response.text


def test_eight_runs_can_be_read_on_a_phone(live_server, open_page):
    runs = [make_run(f"a_kernel_with_a_long_name_{number}", 100 + 10 * number) for number in range(8)]
    page = open_page(live_server.url, viewport={"width": 390, "height": 800})
    page.goto("/compare?" + "&".join(f"run={run.id}" for run in runs))
    cells = page.locator("section:has(h2:text('What differs')) td").all()
    assert len(cells) == 8
    assert min(cell.bounding_box()["width"] for cell in cells) > 300
    assert page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("tail", ["/", "?utm_source=chat", "#evidence", "/cite.bib"])
def test_a_pasted_address_names_its_run_whatever_follows_the_id(client, tail):
    one, two = make_run("one"), make_run("two", 5)
    assert "Compare 2 runs" in words(client.get("/compare", {"run": [one.permalink + tail, two.pk]}))


def test_a_run_with_no_measurement_is_said_to_have_none(client):
    runs = make_run("timed", 100), make_run("crashed", None, status="runtime_error")
    markdown = compare(client, *runs, path="/compare.md").text
    assert "| Run | Implementation | Result | Against the baseline |" in markdown
    assert "| metric | Measured | mean latency (ns) | nothing |" in markdown
