"""The whole site over the public export. CRAWL=all follows every link, where the default samples each kind."""

import html
import os
import re
from collections import Counter, deque
from itertools import product
from urllib.parse import parse_qsl, urldefrag, urljoin, urlsplit

import pytest
from django.conf import settings
from django.db import connection
from django.test.utils import CaptureQueriesContext

from catalog.wording.rates import rates_of
from runs.models import Group, Run
from tests.catalog.reading import words

pytestmark = pytest.mark.django_db
OF_EACH_KIND = 10**9 if os.environ.get("CRAWL") == "all" else 20
# These combine without end, so even a whole crawl samples them.
ENDLESS = ("/compare", "/api/v1/compare", "/search", "/accounts")


def kind(address):
    parts = urlsplit(address)
    path = re.sub(r"/(runs|operations|implementations|projects|artifacts)/[^/]+", r"/\1/*", parts.path)
    return path, *sorted({name for name, _ in parse_qsl(parts.query)})


@pytest.mark.one_setup
def test_a_crawl_finds_no_dead_link_and_no_endless_list(client):
    queue, seen, kinds, dead = deque([("/", ""), ("/llms.txt", "")]), {"/"}, Counter(), []
    while queue:
        address, referrer = queue.popleft()
        response = client.get(address)
        if response.status_code >= 400:
            dead.append((response.status_code, address, referrer))
        if response.status_code != 200 or response.streaming:
            continue
        text, links = response.text, []
        if "html" in response["Content-Type"]:
            links = re.findall(r'<(?:a|img|link) [^>]*?(?:href|src)="([^"]+)"', text)
            dead += [("anchor", link, address) for link in links if link[0] == "#" and f'id="{link[1:]}"' not in text]
            assert text.count("<tr") < 200, address
        elif address == "/llms.txt":
            links = re.findall(r"\]\((.+?)\)", text)
        for link in links:
            target = urldefrag(urljoin(address, html.unescape(link).removeprefix(settings.SITE_URL)))[0]
            if target.startswith("/") and target not in seen:
                seen.add(target)
                kinds[sort := kind(target)] += 1
                if kinds[sort] <= (20 if target.startswith(ENDLESS) else OF_EACH_KIND):
                    queue.append((target, address))
    assert not dead
    assert {("/operations/*", "cohort"), ("/runs/*",), ("/implementations/*", "revision")} <= kinds.keys()


QUERIES = {
    "/": 5,
    "/records": 3,
    "/records/feed.xml": 2,
    "/operations": 3,
    "/operations?page=12": 4,
    "/operations/gpumode-amd-fp8-mm": 6,
    "/operations/gpumode-amd-moe-mxfp4?page=9": 10,
    "/operations/gqa-paged-decode-h32-kv4-d128-ps1": 4,
    "/operations/gemm-n5120-k17408": 5,
    "/operations/rmsnorm-h4096": 4,
    "/implementations": 2,
    "/implementations/flashinfer-flashinfer-wrapper-dd130a": 6,
    "/implementations/flashinfer-flashinfer-wrapper-dd130a/badge.svg": 3,
    "/projects": 2,
    "/projects/flashinfer-baseline": 3,
    "/gpus": 2,
    "/gpus/nvidia-b200": 4,
    "/sources": 2,
    "/sources/gpumode-kernelbot": 3,
    "/compare?run={run}&run={rival}": 4,
    "/runs/{run}/badge.svg": 2,
    "/sitemap.xml": 7,
    "/sitemap-runs-1.xml": 2,
    "/api/v1/runs/{run}": 4,
    "/api/v1/runs?limit=200": 2,
    "/api/v1/groups?gpu=nvidia-b200&limit=200": 2,
    "/api/v1/groups/{key}/ranking?limit=200": 3,
    "/api/v1/records?limit=200": 2,
    "/api/v1/implementations?limit=200": 2,
}


def test_each_page_makes_a_fixed_number_of_queries_at_its_fullest(client):
    key = Group.objects.order_by("-size")[0].key
    run, rival = Run.objects.ranked().in_group(key).values_list("pk", flat=True)[:2]
    counts = {}
    for address in QUERIES:
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address.format(run=run, rival=rival, key=key)).status_code == 200, address
        counts[address] = len(queries)
    assert counts == QUERIES


ODD_VALUES = ["", ["1", "2"], "9" * 5000, "-1", "1e9", "ядро 核 %s '\"", "\x00"]
COMMON_PARAMETERS = ["page", "gpu", "run"]
ALL_PARAMETERS = [
    *COMMON_PARAMETERS,
    "against",
    "axis",
    "baseline",
    "before",
    "code",
    "cohort",
    "evidence",
    "family",
    "groups",
    "implementation",
    "license",
    "limit",
    "operation",
    "project",
    "revision",
    "source",
    "unranked",
    "workload",
]
# These read the most parameters, so they are sent all of them.
RICHEST = ["/operations/rmsnorm-h4096", "/implementations/flashinfer-flashinfer-wrapper-dd130a", "/api/v1/runs"]
# The causes that are clear without the parameter's name.
GENERAL_CAUSES = (
    "The address contains a NUL character.",
    "This address names no page of the list.",
    "Name an operation, a gpu or a workload.",
    "Compare needs 2 different runs",
)


def cause_of(refusal):
    if "json" in refusal["Content-Type"]:
        return refusal.json()["detail"]
    return words(re.search(r'<p class="lede">(.*?)</p>', refusal.text, re.DOTALL)[1])


def is_clear(cause, parameter):
    """A page quotes the parameter's name. The API starts with it, or with it and a position, as in `run.0`."""
    return f"“{parameter}”" in cause or cause.startswith((f"{parameter}:", f"{parameter}.", *GENERAL_CAUSES))


def test_odd_parameters_get_a_page_or_a_clear_refusal(client):
    addresses = [address for address in QUERIES if "?" not in address and "{" not in address]
    addresses += ["/compare", "/compare.csv", "/api/v1/compare"]
    addresses += [f"/api/v1/{name}" for name in ("runs", "groups", "records", "operations", "implementations")]
    causes = set()
    for address in addresses:
        parameters = ALL_PARAMETERS if address in RICHEST else COMMON_PARAMETERS
        for parameter, value in product(parameters, ODD_VALUES):
            response = client.get(address, {parameter: value})
            assert response.status_code in (200, 400, 404), (address, parameter)
            if response.status_code == 400:
                causes.add((address, parameter, cause_of(response)))
    assert {address for address, _, _ in causes} >= set(RICHEST)
    assert [(address, parameter, cause) for address, parameter, cause in causes if not is_clear(cause, parameter)] == []


def test_following_next_visits_each_run_once(client):
    address, ids = "/api/v1/runs?source=sol-execbench&limit=200", []
    while address:
        reply = client.get(address).json()
        address, ids = reply["next"], ids + [item["run"]["id"] for item in reply["items"]]
    assert ids == [
        str(run) for run in Run.objects.filter(source="sol-execbench").order_by("-pk").values_list("pk", flat=True)
    ]


def test_real_norms_and_gemms_have_rates_within_their_peaks_and_attention_has_none():
    rated = Counter()
    for run in Run.objects.whole().filter(standing__rank=1):
        for rate in rates_of(run):
            assert not rate.beyond_limit, run
            rated[run.group.operation.family, rate.unit] += 1
    assert rated.keys() == {("rmsnorm", "GB/s"), ("gemm", "GB/s"), ("gemm", "TFLOP/s")}


def test_a_suites_ranking_gives_the_range_of_its_sizes(client):
    assert "Its cases have batch_size = 1 to 14509." in client.get("/operations/025-rmsnorm-h4096").text
