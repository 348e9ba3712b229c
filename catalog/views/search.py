from typing import Any
from urllib.parse import quote_plus

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from backplane.paging import Page
from backplane.stamps import cacheable
from catalog.wording import search as wording
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.sources import known_source
from runs.models.groups import group_label, group_url
from runs.search.best_runs import ShownRun
from runs.search.results import MOST_PAGES, SearchHit, search

SUGGESTIONS = 6
EXAMPLES = ("fastest RMSNorm at 4096 on a B200", "fp8 gemm gpu:MI300X m=1024", "conv2d relu H100", "trust:verified")


@require_safe
@cacheable
def search_page(request: HttpRequest) -> HttpResponse:
    text, page = _text(request), _page(request)
    results = search(text, page=page)
    context = {
        "q": text,
        "chips": [
            (wording.kind_label(chip.kind), chip.label, _url(chip.without)) for chip in wording.chips(results.query)
        ],
        "notices": wording.notices(results),
        "total": results.total,
        "page": Page.numbered([_row(result) for result in results.found], page, more=results.more),
        "names_run": results.names_run,
        "examples": [] if results.total else [(example, _url(example)) for example in EXAMPLES],
    }
    return render(request, "catalog/search.html", context)


@require_safe
@cacheable
def suggestions(request: HttpRequest) -> HttpResponse:
    results = search(_text(request), size=SUGGESTIONS, typing=True)
    rows = [_row(result) for result in results.found]
    if results.names_run:
        rows = [row | {"url": row["run_url"]} for row in rows]
    notices = wording.dropped_filters(results)
    return render(request, "catalog/search_suggestions.html", {"rows": rows, "notices": notices})


def _text(request: HttpRequest) -> str:
    return " ".join(request.GET.getlist("q")).lstrip()


def _page(request: HttpRequest) -> int:
    page = request.GET.get("page") or "1"
    if not (page.isdecimal() and len(page) < 5 and 1 <= int(page) <= MOST_PAGES):
        raise BadRequest(f"The page must be a number from 1 to {MOST_PAGES}.")
    return int(page)


def _url(text: str) -> str:
    return f"/search?q={quote_plus(text)}"


def _row(hit: SearchHit) -> dict[str, Any]:
    row: dict[str, Any] = {"title": hit.title, "url": hit.url}
    if not (run := hit.run):
        absent = "No ranked run" if hit.run_count else "No runs yet"
        return row | {"absent": f"Measured on {hit.other_gpu}" if hit.other_gpu else absent}
    source = known_source(run.source, run.source_name).name
    by = "" if run.author.startswith((run.implementation, source)) else f" by {run.author}"
    return row | {
        "figure": figure(run.value, run.unit),
        "run_url": f"/runs/{run.id}",
        "evidence": run.evidence,
        "standing": run.notices,
        "meaning": wording.LEVEL_MEANINGS[run.evidence],
        "gpu": run.gpu,
        "group": group_label(run.workload, run.distinction),
        "origin": f"{run.implementation}{by} · {_place(run)} · {source}",
        "misses": [
            (wording.missed(miss), [(str(value), group_url(hit.slug, key)) for value, key in miss.nearest])
            for miss in hit.missing_sizes
        ],
    }


def _place(run: ShownRun) -> str:
    if not run.rank:
        return "not ranked"
    return f"rank {run.rank} of {run.size}" if run.size > 1 else "no rival in its group"
