"""The search page, and the suggestions that drop from a search box."""

from typing import NamedTuple

from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from backplane.links import url_for
from backplane.paging import Page
from backplane.stamps import cacheable
from catalog.links import search_url
from catalog.wording import search as wording
from kernelindex_kit.policy.figures import figure
from runs.models.groups import group_label, group_url
from runs.search.best_runs import ShownRun
from runs.search.outlines import MissingSize
from runs.search.results import MOST_PAGES, SearchHit, search

SUGGESTIONS = 6
EXAMPLES = ("fastest RMSNorm at 4096 on a B200", "fp8 gemm gpu:MI300X m=1024", "conv2d relu H100", "trust:verified")


class Link(NamedTuple):
    text: str
    url: str


class Chip(NamedTuple):
    """A term of the query, drawn as a link to the search without it."""

    kind: str
    label: str
    url: str


class NearestSizes(NamedTuple):
    """A size that was asked for and not measured, with links to the groups that come nearest."""

    introduction: str
    links: list[Link]


class HitRow(NamedTuple):
    """An operation that was found. It has either `why_no_run` or the fields after it."""

    title: str
    url: str
    why_no_run: str = ""
    run: ShownRun | None = None
    run_url: str = ""
    figure: str = ""
    group_label: str = ""
    byline: str = ""
    nearest_sizes: tuple[NearestSizes, ...] = ()


@require_safe
@cacheable
def search_page(request: HttpRequest) -> HttpResponse:
    text = _query_text(request)
    number = _page_number(request)
    results = search(text, page=number)
    rows = [_row(hit) for hit in results.found]
    context = {
        "q": text,
        "chips": [_chip(term) for term in wording.terms(results.query)],
        "notices": wording.notices(results),
        "total": results.total,
        "page": Page.numbered(rows, number, more=results.more),
        "names_run": results.names_run,
    }
    if not results.total:
        context["examples"] = [Link(example, search_url(example)) for example in EXAMPLES]
    return render(request, "catalog/search.html", context)


@require_safe
@cacheable
def suggestions(request: HttpRequest) -> HttpResponse:
    results = search(_query_text(request), size=SUGGESTIONS, typing=True)
    context = {
        "rows": [_row(hit) for hit in results.found],
        "notices": wording.dropped_filters(results),
        "names_run": results.names_run,
    }
    return render(request, "catalog/search_suggestions.html", context)


def _query_text(request: HttpRequest) -> str:
    """A space at the end is kept, since it tells that the last word is finished."""
    return " ".join(request.GET.getlist("q")).lstrip()


def _page_number(request: HttpRequest) -> int:
    text = request.GET.get("page") or "1"
    is_short_number = text.isdecimal() and len(text) < 5
    if not is_short_number or not 1 <= int(text) <= MOST_PAGES:
        raise BadRequest(f"The page must be a number from 1 to {MOST_PAGES}.")
    return int(text)


def _chip(term: wording.Term) -> Chip:
    return Chip(wording.kind_label(term.kind), term.label, search_url(term.without))


def _row(hit: SearchHit) -> HitRow:
    run = hit.run
    if not run:
        return HitRow(hit.title, hit.url, why_no_run=wording.why_no_run(hit))
    return HitRow(
        hit.title,
        hit.url,
        run=run,
        run_url=url_for("run", run.id),
        figure=figure(run.value, run.unit),
        group_label=group_label(run.workload, run.distinction),
        byline=wording.byline(run),
        nearest_sizes=tuple(_nearest_sizes(hit, missing) for missing in hit.missing_sizes),
    )


def _nearest_sizes(hit: SearchHit, missing: MissingSize) -> NearestSizes:
    links = [Link(str(size), group_url(hit.slug, key)) for size, key in missing.nearest]
    return NearestSizes(wording.before_nearest_sizes(missing), links)
