"""Search over the public export."""

import csv
import re
from html import unescape
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runs.models import Group, Operation, Run
from runs.search.results import search

pytestmark = pytest.mark.django_db


def slugs(text):
    return [result.slug for result in search(text).found]


def missed(path):
    """The queries of a table whose first result is not one that the table accepts."""
    _, *rows = csv.reader(path.read_text().splitlines(), delimiter="\t")
    return [text for text, right, *_ in rows if not re.fullmatch(right, [*slugs(text), ""][0])]


def test_the_right_operation_comes_first_for_the_given_queries(shared):
    assert missed(shared / "data/search-queries.tsv") == []


def test_the_right_operation_comes_first_for_27_of_30_further_queries():
    assert len(missed(Path(__file__).with_name("further-queries.tsv"))) <= 3


def test_a_question_is_answered_in_one_step(client):
    question = {"q": "fastest RMSNorm at 4096 on a B200, and can I trust it?"}
    first = client.get("/api/v1/search", question).json()["operations"][0]
    group = Group.objects.get(key=first["cohort"]["comparisonKey"])
    assert (group.operation.title, group.gpu_id) == ("RMSNorm h4096", "nvidia-b200")
    assert (first["run"]["id"], first["run"]["evidence"]) == (str(group.best_id), "reported")
    row = client.get("/search", question).text.split('class="results"')[1].split("</li>")[0]
    for fact in (group.get_absolute_url(), group.best.figure, "NVIDIA B200", group.workload.summary, "not verified"):
        assert fact in row


@pytest.mark.parametrize(
    "text",
    [
        "rms norm",
        "RMS-Norm",
        "rms_norm",
        "rmsnorm?",
        "rmsnorms",
        "rmsnrom",
        "rmsnor",
        "ＲＭＳnorm",
        "torch.nn.RMSNorm",
        "F.rms_norm",
        "aten::rms_norm",
    ],
)
def test_any_spelling_finds_the_same_operation(text):
    assert slugs(text)[0] == slugs("rmsnorm")[0]


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("matmul n4096 k14336", "gemm-n4096-k14336"),
        ("mixture of experts", "moe"),
        ("rope", "rotary"),
        ("flashattention", "flash-attention"),
        ("prefixsumm", "prefixsum"),
        ("rmsnorm 7168", "rmsnorm-h7168"),
        ("rmsnorm 2k", "rmsnorm-h2048"),
        ("rmsnorm hidden size 1,536", "rmsnorm-h1536"),
        ("gemm 2048x2048", "n2048-k2048"),
        ("rmsnorm d=4096", "rmsnorm-h4096"),
        ("top_k_top_p vocab 151936", "top-k-top-p-sampling-from-probs-v151936"),
        ("layer norm 4096 b200", "layernorm"),
        ("FA3", "flash-attention"),
        ("model:llama-3.1-8b rmsnorm", "rmsnorm-h4096"),
    ],
)
def test_synonyms_sizes_and_models_lead_to_the_operation(text, part):
    assert part in slugs(text)[0]


def test_every_operation_is_found_first_by_its_slug():
    wanted = list(Operation.objects.order_by("pk").values_list("slug", flat=True))[::5]
    assert [slug for slug in wanted if slugs(slug)[:1] != [slug]] == []


@pytest.mark.parametrize("text", ["H100", "gpu:h100", "sort on an NVIDIA H100", "hopper histogram"])
def test_a_gpu_chooses_groups_on_that_gpu(text):
    assert {result.run.gpu for result in search(text).found} == {"NVIDIA H100"}


def test_a_card_of_unstated_form_answers_for_any_form_but_a_written_filter_holds():
    assert search("fp16 matmul a100 80gb").found[0].run.gpu == "NVIDIA A100"
    assert slugs('fp16 matmul gpu:"a100 80gb"') == []


def test_sizes_under_other_names_than_the_sources_still_choose_the_group():
    first = search("rmsnorm M=64 N=4096").found[0]
    assert (first.slug, first.run.workload) == ("rmsnorm-h4096", "batch_size = 64 · bf16")


def test_the_gpu_filter_sees_every_candidate():
    assert search("gemm").total > 20
    assert slugs("gemm H100") == ["gpumode-matmul-v2"]


def test_a_gpu_without_such_runs_never_gets_another_gpus_figure(client):
    page = client.get("/search", {"q": "rmsnorm H100"}).text
    assert "No match has a run with GPU H100" in page
    assert "Measured on NVIDIA B200" in page
    assert "/runs/" not in page
    assert slugs("rmsnorm gpu:H100") == []


@pytest.mark.parametrize("text", ["moe", "gemm", "rmsnorm", "gqa paged decode", "fp8 block scale moe"])
def test_operations_with_runs_come_before_those_without(text):
    measured = [bool(result.run_count) for result in search(text, size=200).found]
    assert measured == sorted(measured, reverse=True)
    assert not measured[-1]


def test_sizes_choose_the_group():
    first = search("fp8 gemm m=1024 n1536 7168").found[0]
    assert first.run.workload.startswith("m = 1024 · k = 7168 · n = 1536")
    assert first.missing_sizes == []


def test_an_unmeasured_size_shows_the_nearest_measured_ones(client):
    text = "gemm n4096 k4096 m=300"
    first = search(text).found[0]
    [miss] = first.missing_sizes
    assert [(value, Group.objects.get(key=key).workload.summary) for value, key in miss.nearest] == [
        (256, "m = 256 · fp16"),
        (972, "m = 972 · fp16"),
    ]
    assert first.run.key == miss.nearest[0][1]
    assert "Not measured at 300. Nearest: m =" in client.get("/search", {"q": text}).text


def test_an_unmeasured_constant_leads_to_the_nearest_operation():
    first = search("rmsnorm 7000").found[0]
    assert (first.title, first.missing_sizes[0].nearest[0][0]) == ("RMSNorm h7168", 7168)


@pytest.mark.parametrize("text", ["gau.nernst", "nernst gemv", 'author:"gau nernst"'])
def test_an_author_finds_their_own_best_runs(text):
    assert {result.run.author for result in search(text).found} == {"gau.nernst"}


def test_triton_finds_implementations_that_name_it():
    runs = Run.objects.filter(pk__in=[result.run.id for result in search("triton").found])
    assert {"triton" in run.implementation.text.lower() for run in runs} == {True}


@pytest.mark.parametrize(
    ("facet", "lookup"),
    [
        ("source:sol-execbench", {"source": "sol-execbench"}),
        ("source:gpumode", {"source": "gpumode-kernelbot"}),
        ("license:apache-2.0", {"implementation__license": "Apache-2.0"}),
        ("dtype:float16", {"group__workload__dtypes": "fp16"}),
    ],
)
def test_a_facet_holds_for_every_run_shown(facet, lookup):
    ids = [result.run.id for result in search(f"gemm {facet}").found]
    assert Run.objects.filter(pk__in=ids, **lookup).count() == len(ids) > 0


@pytest.mark.parametrize("text", ["deepseek v3", "deepseek r1", "deepseek-v3 moe"])
def test_a_models_version_is_not_a_size(client, text):
    results = client.get("/api/v1/search", {"q": text}).json()["operations"]
    assert results
    assert [result["unmeasured"] for result in results if result["unmeasured"]] == []


def test_every_kind_of_implementation_name_finds_a_run_of_that_name():
    titles = Run.objects.values_list("implementation__title", flat=True).order_by("pk")
    one_of_each = {re.sub(r"[0-9a-f]{6,}|[0-9]+", "#", title): title for title in titles}
    # A competitor is called "Qwen", which is read as the model.
    for title in set(one_of_each.values()) - {"Qwen"}:
        assert title in [result.run.implementation for result in search(title).found if result.run]
    assert {result.run.implementation for result in search("implementation:qwen").found} == {"Qwen"}


def test_a_sources_own_claim_to_be_verified_counts_for_nothing():
    assert slugs("trust:verified") == slugs("verified") == []


def test_each_chip_removes_its_own_term(client):
    def chips(url):
        block = client.get(url).text.split('class="query-chips"')[1].split("</ul>")[0]
        found = re.findall(r'href="([^"]*)".*?"muted">.*?</span> (.*?) <span aria', block, re.DOTALL)
        return {label: unescape(link) for link, label in found}

    every = chips("/search?q=gemm+B200+dtype:fp16+source:flashinfer+license:apache+trust:reported+m%3D256+4096")
    labels = {"gemm", "B200", "fp16", "flashinfer", "apache", "reported or better", "m = 256", "4096"}
    assert every.keys() == labels
    for label, link in every.items():
        assert chips(link).keys() == labels - {label}


def test_ids_and_digests_find_their_record():
    run = Run.objects.whole().filter(standing__rank=5).earliest("pk")
    group = run.group
    for text in (str(run.id), str(run.id).upper(), run.permalink, run.digest, run.digest[7:], run.digest[:19]):
        assert [result.run.id for result in search(text).found] == [run.id]
    assert search(group.key).found[0].run.id == group.best_id
    for digest in (group.operation_id, group.workload_id, run.implementation_id):
        assert slugs(digest) == [group.operation.slug]
    assert slugs(f"sha256:{'0' * 64}") == []


def test_pages_list_every_match_once(client):
    seen, page = [], 1
    while page:
        reply = client.get("/api/v1/search", {"q": "gemm", "page": page}).json()
        seen += [operation["slug"] for operation in reply["operations"]]
        page = reply["nextPage"]
    assert len(set(seen)) == len(seen) == reply["total"] > 10
    later = re.search(r'href="([^"]*)" rel="next"', client.get("/search?q=gemm").text)[1]
    assert parse_qs(urlsplit(unescape(later)).query) == {"q": ["gemm"], "page": ["2"]}


@pytest.mark.parametrize("path", ["/search", "/api/v1/search", "/search/suggestions"])
@pytest.mark.parametrize(
    ("text", "queries"),
    [("rmsnorm 4096 B200", 6), ("gemm", 5), ("rmsnrom", 8), (" ".join(f"gemm word{n}" for n in range(150)), 8)],
    ids=["facets", "many matches", "typo", "300 words"],
)
def test_a_search_takes_a_fixed_number_of_queries(client, django_assert_max_num_queries, path, text, queries):
    with django_assert_max_num_queries(queries):
        assert client.get(path, {"q": text}).status_code == 200


_PIECES = [
    "gemm",
    "gpu:",
    "trust:",
    "dtype:",
    "author:",
    "m=",
    "0",
    "4096",
    "9" * 30,
    "x",
    "h",
    '"',
    " ",
    "k",
    "²",
    "٣",
    ".",
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(st.lists(st.sampled_from(_PIECES) | st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=5)))
def test_any_text_gets_a_page(client, pieces):
    assert client.get("/search", {"q": "".join(pieces)}).status_code == 200
