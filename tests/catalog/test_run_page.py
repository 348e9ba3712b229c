import html
import json
import re

import pytest
from django.utils.html import strip_tags

from kernelindex_kit.records.bundle import parse_bundle
from runs.facts import correctness_facts, workload_facts
from runs.models import Artifact, Run
from runs.publishing.corrections import retract_run, take_down_artifact
from runs.publishing.publish import publish
from runs.publishing.supersessions import supersede_run
from tests.records import make_bundle, make_run, make_verdict

pytestmark = pytest.mark.django_db


def text_of(client, run):
    response = client.get(run if isinstance(run, str) else run.get_absolute_url())
    assert response.status_code == 200
    return " ".join(html.unescape(strip_tags(re.sub("</(dt|li)>", " ", response.text))).split())


def squeezed(text):
    return re.sub(r"[\s…]", "", text.lower())


# Where the existing site prints a raw key or runs words together, and what our page says there.
REWORDED = {
    "definition comparator": "comparator",
    "Add a reproduction or note": "reproduction",
    "Cite this record (permalink, digest, access date)": "Cite this record",
    "●passedReported evidence": "passed Reported evidence",
}
# Run ids, published dates and the rank among runs that the seeds do not include. The interval is rounded there.
OURS_ALONE = r"run 01a0[\w-]+…?|Run 01a0\w+|Published [\d-]+|Rank 8 in.*?group|±[\d.]+|Compare with #1 →"


@pytest.mark.parametrize(
    "seed",
    [
        "kernelbench-l2-100-eager-h100-pcie",
        "kernelbench-l2-43-compile-h100-pcie",
        "kernelbench-l2-57-eager-h100",
        "kernelbench-l3-28-compile-h100",
        "sol-execbench-3523-b200",
    ],
)
def test_every_fact_on_a_seed_page_is_on_ours(client, shared, starter, seed):
    bundle = parse_bundle(json.loads((shared / f"seeds/{seed}.bundle.json").read_text()))
    publish([bundle])
    ours = text_of(client, f"/runs/{bundle.run.digest}")
    theirs = (shared / f"seeds/{seed}.page.txt").read_text()
    start = theirs.index("{")
    manifest, length = json.JSONDecoder().raw_decode(theirs[start:])
    shown = re.search(r'id="manifest-json">(.*?)</pre>', client.get(f"/runs/{bundle.run.digest}").text, re.S)[1]
    assert json.loads(html.unescape(shown)) == manifest

    prose = re.sub(OURS_ALONE, "\n", theirs[:start] + theirs[start + length :])
    for old, new in REWORDED.items():
        prose = prose.replace(old, new)
    prose = re.sub(r"(Rank \d) in", r"\1 of 2 in", prose).replace("All results", "\nAll results")
    prose = re.sub(r"workload(\w+ = )", r"\1", prose)
    facts = [fact for fact in re.split(r"\n| · ", prose) if fact.strip()]
    assert facts
    assert [fact for fact in facts if squeezed(fact) not in squeezed(ours)] == []


def test_the_heading_and_the_tab_name_the_gpu_and_the_rank_has_a_denominator(client, starter):
    page = client.get(starter.get_absolute_url())
    assert "H100 80GB HBM3" in re.search(r"<title>(.*)</title>", page.text)[1]
    assert "H100 80GB HBM3" in re.search(r"<h1>(.*)</h1>", page.text)[1]
    assert "Rank 2 of 2" in page.text
    assert f'href="/compare?run={starter.pk}&amp;run={starter.group.best_id}"' in page.text
    assert '<meta name="citation_author" content="PyTorch">' in page.text
    assert not page.cookies


@pytest.mark.parametrize("reference", ["nonsense", "01a006c1-dd5d-76cf-9e44-f49eb6d945d0", "sha256:" + "a" * 64, "ü"])
def test_an_unknown_run_is_a_real_404(client, reference):
    assert client.get(f"/runs/{reference}").status_code == 404


def test_a_run_that_is_not_ranked_keeps_its_page_and_says_why(client, admin):
    failed, retracted, old = make_run("a", None, status="compile_error"), make_run("b"), make_run("c")
    retract_run(run=retracted, actor=admin, reason="The clock was wrong")
    supersede_run(run=old, by=make_run("d"))
    assert "not ranked. Its status is “compile error”" in text_of(client, failed)
    assert re.search(
        r"Retracted: not ranked\. It was retracted on [\d-]+\. Reason: The clock", text_of(client, retracted)
    )
    assert [text_of(client, run).count("Out of reach") for run in (failed, retracted, old)] == [2, 2, 2]
    assert "A newer run supersedes it. See that run" in text_of(client, old)
    assert "not ranked. Its code changed." in text_of(client, make_run("e", caveat="Its code changed."))


def test_the_ladder_says_what_the_next_level_needs(client):
    run = make_run(code="x = 1")
    assert "Needs raw samples or logs. The source code is held." in text_of(client, run)
    make_verdict(run, "slower")
    assert "0 of 1 conclusive reruns reproduced it. Needs more than half." in text_of(client, run)
    make_verdict(run)
    make_verdict(run)
    assert "Verified this run 2 of 3 conclusive reruns reproduced it. Replicated Needs a second" in text_of(client, run)


def test_a_reproduction_ends_staleness(client):
    run = make_run(observed="2025-01-01T00:00:00Z")
    assert "Not re-observed recently." in text_of(client, run)
    make_verdict(run)
    assert "Not re-observed recently." not in text_of(client, run)


def test_held_source_is_highlighted_as_text_until_it_is_taken_down(client, admin):
    run = make_run(code="def f(): return '</pre><script>'")
    artifact = Artifact.objects.get()
    page = client.get(run.get_absolute_url()).text
    assert '<span class="k">def</span>' in page
    assert "</pre><script>" not in page
    assert client.get(artifact.get_absolute_url())["Content-Type"] == "text/plain; charset=utf-8"
    assert "def f" in text_of(client, run)
    take_down_artifact(artifact=artifact, actor=admin, reason="The rights holder asked")
    assert "def f" not in text_of(client, run)
    assert "No artifacts published" not in text_of(client, run)
    assert client.get(artifact.get_absolute_url()).status_code == 410


def test_the_chart_shows_the_leader_and_the_neighbours(client):
    runs = [make_run(f"kernel {n}", n * 1000) for n in range(1, 13)]
    chart = re.search(r'class="among".*?</table>', client.get(runs[7].get_absolute_url()).text, re.S)[0]
    assert re.findall(r"kernel (\d+)", chart) == ["1", "6", "7", "8", "9"]


@pytest.mark.parametrize("size", [2, 30])
def test_the_number_of_queries_does_not_grow_with_the_group(client, django_assert_max_num_queries, size):
    runs = [make_run(f"kernel {n}", n + 1) for n in range(size)]
    with django_assert_max_num_queries(7):
        assert f"Rank {size} of {size}" in text_of(client, runs[-1])


@pytest.mark.parametrize(
    ("interval", "shown"), [((900, 1100), "± 100 ns (95%)"), ((990, 1400), "−10.0 ns / +400 ns (95%)")]
)
def test_an_interval_is_one_margin_only_when_it_is_even(client, interval, shown):
    assert shown in text_of(client, make_run(ns=1000, interval=interval))


def test_a_matched_ratio_below_one_never_reads_as_one():
    facts = correctness_facts({"correctness": {"matchedRatio": 0.9999, "maximumAbsoluteError": 0.00123456}})
    assert facts == [("Matched ratio", "0.9999"), ("Maximum absolute error", "0.00123")]


def test_a_reruns_own_run_is_told_from_the_claim_beside_it(client):
    rival, bundle = make_run("rival"), make_bundle(ns=2_000_000)
    publish([bundle], source="reruns")
    make_verdict(make_run(gpu="NVIDIA H200"), measurement=Run.objects.get(digest=bundle.run.digest))
    assert "kernel A rerun’s measurement" in text_of(client, rival)
    assert "A rerun’s measurement" in text_of(client, f"/runs/{bundle.run.digest}")


def test_a_format_with_no_check_is_not_said_to_have_passed_one(client):
    assert "Correctness The file that it came from records no check" in text_of(client, make_run(source="nvbench"))


def test_a_flag_reads_yes_or_no():
    case = {"axes": {}, "tensors": {}, "scalars": {"causal": {"dtype": "bool", "value": 1}}, "correctness": {}}
    assert workload_facts(case, {"inputs": []}) == [("causal", "yes")]


def test_a_time_that_the_card_cannot_reach_is_marked_on_the_page_and_in_the_citation(client):
    impossible = make_run("impossible", 1000, size=2**30)
    assert "Beyond the physical limit. At its data-sheet peaks, this card needs at least 473 µs" in text_of(
        client, impossible
    )
    assert "Beyond the physical limit" in client.get(f"{impossible.get_absolute_url()}/cite.bib").text
    assert "physical limit" not in text_of(client, make_run("possible", 250_000, size=2**29))


def test_a_mean_from_sol_execbenchs_leaderboard_is_said_to_be_geometric(client):
    assert "mean, inferred to be geometric" in text_of(client, make_run(source="sol-execbench"))
    assert "geometric" not in text_of(client, make_run("another", gpu="NVIDIA H200"))


def test_an_unknown_card_is_said_to_be_unknown(client):
    assert "is not a GPU that the index knows" in text_of(client, make_run(gpu="Acme X9"))
    assert "is not a GPU that the index knows" not in text_of(client, make_run())
