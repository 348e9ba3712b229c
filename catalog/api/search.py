from typing import Annotated
from uuid import UUID

from django.http import HttpRequest
from ninja import Query, Router, Schema
from ninja.decorators import decorate_view
from pydantic import Field
from typing_extensions import TypedDict

from backplane.links import absolute
from backplane.stamps import cacheable
from catalog.wording import search as wording
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.notices import Notice
from runs.search.leaders import Leader
from runs.search.results import MOST_PAGES, Result, search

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
def search_operations(request: HttpRequest, asked: Query[SearchParameters]) -> SearchPage:
    """Takes the queries of the search page. Each result has the comparison group that the query chose."""
    results = search(" ".join(asked.q), page=asked.page)
    return {
        "terms": [{"kind": c.kind, "label": c.label, "without": c.without} for c in wording.chips(results.query)],
        "notices": wording.notices(results),
        "operations": list(map(_result, results.found)),
        "total": results.total,
        "page": asked.page,
        "nextPage": asked.page + 1 if results.more else None,
    }


def _result(result: Result) -> SearchResult:
    return {
        "slug": result.slug,
        "title": result.title,
        "url": absolute(result.url),
        "runCount": result.run_count,
        "cohort": _group(result.leader) if result.leader else None,
        "run": _run(result.leader) if result.leader else None,
        "unmeasured": [
            {
                "asked": miss.size.value,
                "axis": miss.axis,
                "nearest": [{"value": value, "comparisonKey": key} for value, key in miss.nearest],
            }
            for miss in result.misses
        ],
    }


def _group(leader: Leader) -> SearchGroup:
    return {
        "comparisonKey": leader.key,
        "size": leader.size,
        "gpu": leader.gpu,
        "gpuSlug": leader.gpu_slug,
        "workload": leader.workload,
        "workloadDigest": leader.workload_digest,
        "distinction": leader.distinction,
    }


def _run(leader: Leader) -> SearchRun:
    return {
        "id": leader.id,
        "url": absolute(f"/runs/{leader.id}"),
        "value": leader.value,
        "metric": leader.metric,
        "statistic": leader.statistic,
        "unit": leader.unit,
        "evidence": Level(leader.evidence).slug,
        "rank": leader.rank,
        "standing": leader.notices,
        "implementation": leader.implementation,
        "author": leader.author,
        "source": leader.source,
    }
