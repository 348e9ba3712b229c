"""Search, with the queries of the search page."""

from typing import Annotated, TypedDict
from uuid import UUID

from django.http import HttpRequest
from ninja import Query, Router, Schema
from ninja.decorators import decorate_view
from pydantic import Field

from backplane.links import absolute, url_for
from backplane.stamps import cacheable
from catalog.wording import search as wording
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.notices import Notice
from runs.search.best_runs import ShownRun
from runs.search.outlines import MissingSize
from runs.search.results import MOST_PAGES, SearchHit, search

router = Router(tags=["search"])


class SearchParameters(Schema):
    q: list[str] = Field([], description="Words, sizes and filters such as `gpu:H100`. Repeats are read as one query.")
    page: int = Field(1, ge=1, le=MOST_PAGES)


class SearchTerm(TypedDict):
    kind: str
    label: str
    without: Annotated[str, Field(description="The query with this term taken out.")]


class SearchRun(TypedDict):
    id: UUID
    url: str
    value: float | None
    metric: str
    statistic: str
    unit: str
    evidence: str
    rank: int | None
    standing: Annotated[list[Notice], Field(description="What a reader of this run's figure must know.")]
    implementation: str
    author: str
    source: str


class SearchGroup(TypedDict):
    comparisonKey: str
    size: int
    gpu: str
    gpuSlug: str
    workload: str
    workloadDigest: str
    distinction: Annotated[str, Field(description="What tells it from other groups of this workload and GPU.")]


class NearSize(TypedDict):
    value: int
    comparisonKey: str


class UnmeasuredSize(TypedDict):
    asked: int
    axis: str
    nearest: list[NearSize]


class SearchResult(TypedDict):
    slug: str
    title: str
    url: Annotated[str, Field(description="The operation's page, opened on `cohort`.")]
    runCount: int
    cohort: SearchGroup | None
    run: Annotated[SearchRun | None, Field(description="The best run of `cohort` that passes the filters.")]
    unmeasured: list[UnmeasuredSize]


class SearchPage(TypedDict):
    terms: list[SearchTerm]
    notices: list[str]
    operations: list[SearchResult]
    total: int
    page: int
    nextPage: int | None


@router.get("/search", response=SearchPage, summary="Find operations, best match first")
@decorate_view(cacheable)
def search_operations(request: HttpRequest, parameters: Query[SearchParameters]) -> SearchPage:
    """Takes the queries of the search page. Each result has the comparison group that the query chose."""
    results = search(" ".join(parameters.q), page=parameters.page)
    return {
        "terms": [_term(term) for term in wording.terms(results.query)],
        "notices": wording.notices(results),
        "operations": [_result(hit) for hit in results.found],
        "total": results.total,
        "page": parameters.page,
        "nextPage": parameters.page + 1 if results.more else None,
    }


def _term(term: wording.Term) -> SearchTerm:
    return {"kind": term.kind, "label": term.label, "without": term.without}


def _result(hit: SearchHit) -> SearchResult:
    return {
        "slug": hit.slug,
        "title": hit.title,
        "url": absolute(hit.url),
        "runCount": hit.run_count,
        "cohort": _group(hit.run) if hit.run else None,
        "run": _run(hit.run) if hit.run else None,
        "unmeasured": [_unmeasured(missing) for missing in hit.missing_sizes],
    }


def _unmeasured(missing: MissingSize) -> UnmeasuredSize:
    return {
        "asked": missing.size.value,
        "axis": missing.axis,
        "nearest": [{"value": value, "comparisonKey": key} for value, key in missing.nearest],
    }


def _group(run: ShownRun) -> SearchGroup:
    return {
        "comparisonKey": run.key,
        "size": run.size,
        "gpu": run.gpu,
        "gpuSlug": run.gpu_slug,
        "workload": run.workload,
        "workloadDigest": run.workload_digest,
        "distinction": run.distinction,
    }


def _run(run: ShownRun) -> SearchRun:
    return {
        "id": run.id,
        "url": absolute(url_for("run", run.id)),
        "value": run.value,
        "metric": run.metric,
        "statistic": run.statistic,
        "unit": run.unit,
        "evidence": Level(run.evidence).slug,
        "rank": run.rank,
        "standing": run.notices,
        "implementation": run.implementation,
        "author": run.author,
        "source": run.source,
    }
