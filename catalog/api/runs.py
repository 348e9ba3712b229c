"""Runs: one in full, a list of them, and several compared."""

from dataclasses import asdict
from datetime import datetime
from typing import Any, TypedDict, cast
from uuid import UUID

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from attestations.serializers import Attestation, attestations_of
from attestations.tally import AttestationTally
from backplane.stamps import cacheable, depends_on
from catalog.api.paging import Limited, list_of, page_reply
from catalog.parameters import Paged, ShortText
from catalog.ratios import Ratio
from catalog.reads.differences import Difference
from catalog.reads.filters import IMPLEMENTATION_SLUGS, PROJECT_SLUGS, SOURCE_SLUGS
from catalog.reads.runs import NEWEST, NEWEST_OF_PROJECT, LevelSlug, RunWithGroup
from catalog.reads.selection import comparison_or_refusal
from catalog.wording.rates import rates_of
from kernelindex_kit.policy.comparison import primary_measurement
from kernelindex_kit.policy.notices import Notice, NoticeKind, reasons_unranked
from kernelindex_kit.policy.physics import Rate
from runs.lookup import run_or_404
from runs.models import Run

router = Router(by_alias=True, tags=["catalog"])


class RunIdentity(TypedDict):
    id: UUID
    digest: str
    url: str
    status: str
    observedAt: str
    publishedAt: datetime


class Retraction(TypedDict):
    at: datetime
    reason: str


class Lifecycle(TypedDict):
    retracted: Retraction | None
    supersededBy: UUID | None
    caveat: str | None
    stale: bool
    disputed: bool


class PrimaryMeasurement(TypedDict):
    """`low` and `high` bound the 95% interval."""

    metric: str
    unit: str
    statistic: str
    value: float
    low: float | None
    high: float | None
    samples: int | None


class Cohort(TypedDict):
    """A run's place in its comparison group. `size` counts the ranked entries."""

    comparisonKey: str
    distinction: str
    rank: int | None
    size: int
    eligible: bool
    ineligibleReasons: list[NoticeKind]
    sourceNative: bool


class Named(TypedDict):
    slug: str
    name: str


class NamedManifest(Named):
    digest: str


class RunWorkload(TypedDict):
    digest: str
    summary: str


class RunSource(Named):
    license: str
    attribution: str


class RunManifests(TypedDict):
    run: dict[str, Any]
    protocol: dict[str, Any]
    environment: dict[str, Any]


class RunSummary(TypedDict):
    run: RunIdentity
    evidence: LevelSlug
    standing: list[Notice]
    lifecycle: Lifecycle
    primary: PrimaryMeasurement | None
    cohort: Cohort
    operation: NamedManifest
    implementation: NamedManifest
    workload: RunWorkload
    project: Named
    gpu: Named
    source: RunSource


class PhysicalRate(TypedDict):
    """`share` is of the card's data-sheet peak."""

    value: float
    unit: str
    share: float | None
    beyondLimit: bool


class RunReply(RunSummary):
    rates: list[PhysicalRate]
    attestations: list[Attestation]
    attestationTally: AttestationTally
    manifest: RunManifests


class ComparedRun(RunSummary):
    """`ratio` is to the first ranked run of its own comparison group."""

    ratio: Ratio | None


class ComparisonReply(TypedDict):
    comparable: bool
    winner: UUID | None
    conclusion: str
    runs: list[ComparedRun]
    differences: list[Difference]


class RunsQuery(Paged, Limited):
    before: UUID | None = Field(None, description="Only runs with a lower id. Ids rise with the time of publication.")
    source: ShortText | None = None
    project: ShortText | None = None
    implementation: ShortText | None = Field(None, description="A slug.")


class CompareQuery(BaseModel):
    run: list[ShortText] = Field(description="Two to eight ids or digests, each as a parameter of its own.")


@router.get("/runs", response=list_of(RunWithGroup))
@cacheable
def list_runs(request: HttpRequest, query: Query[RunsQuery]) -> object:
    """Runs, the last published first."""
    table = NEWEST_OF_PROJECT if query.project and not query.implementation else NEWEST
    page = table.page(
        query.page,
        query.limit,
        pk__lt=query.before,
        source=SOURCE_SLUGS.checked(query.source),
        standing__project=PROJECT_SLUGS.checked(query.project),
        implementation__slug=IMPLEMENTATION_SLUGS.checked(query.implementation),
    )
    return page_reply(request, page)


@router.get("/runs/{reference}", response=RunReply)
@cacheable
def get_run(request: HttpRequest, reference: str) -> RunReply:
    """One run, by id or digest, with its manifests and its newest attestations."""
    run = run_or_404(reference)
    depends_on(request, run.scope)
    group = run.group
    attestations, tally = attestations_of(run)
    return {
        **_summary(run),
        "rates": [_rate(rate) for rate in rates_of(run)],
        "attestations": attestations,
        "attestationTally": tally,
        "manifest": {
            "run": run.manifest.document,
            "protocol": group.protocol.manifest.document,
            "environment": group.environment.manifest.document,
        },
    }


@router.get("/compare", response=ComparisonReply)
@cacheable
def compare_runs(request: HttpRequest, query: Query[CompareQuery]) -> ComparisonReply:
    """Runs side by side. Ratios stay inside a comparison group, and runs of several groups have no winner."""
    comparison = comparison_or_refusal(query.run)
    return {
        "comparable": comparison.comparable,
        "winner": comparison.winner.id if comparison.winner else None,
        "conclusion": comparison.conclusion,
        "runs": [{**_summary(row.run), "ratio": row.ratio} for row in comparison.rows],
        "differences": comparison.differences,
    }


def _summary(run: Run) -> RunSummary:
    group = run.group
    standing = run.standing
    implementation = run.implementation
    terms = run.source.terms
    return {
        "run": {
            "id": run.id,
            "digest": run.digest,
            "url": run.permalink,
            "status": run.status,
            "observedAt": run.manifest.spec["observedAt"],
            "publishedAt": run.published_at,
        },
        "evidence": cast(LevelSlug, standing.level.slug),
        "standing": standing.notices,
        "lifecycle": {
            "retracted": {"at": run.retracted_at, "reason": run.retraction_reason} if run.retracted_at else None,
            "supersededBy": _successor(run),
            "caveat": run.caveat or None,
            "stale": run.is_stale,
            "disputed": standing.has(NoticeKind.DISPUTED),
        },
        "primary": _primary(run),
        "cohort": {
            "comparisonKey": group.key,
            "distinction": group.distinction,
            "rank": standing.rank,
            "size": group.size,
            "eligible": standing.rank is not None,
            "ineligibleReasons": reasons_unranked(standing.notices),
            "sourceNative": group.source_native,
        },
        "operation": {"slug": group.operation.slug, "name": group.operation.title, "digest": group.operation_id},
        "implementation": {"slug": implementation.slug, "name": implementation.title, "digest": implementation.digest},
        "workload": {"digest": group.workload_id, "summary": group.workload.summary},
        "project": {"slug": implementation.project_id, "name": implementation.project.name},
        "gpu": {"slug": group.gpu_id, "name": group.gpu.name},
        "source": {
            "slug": run.source_id,
            "name": terms.name,
            "license": terms.license,
            "attribution": terms.attribution,
        },
    }


def _successor(run: Run) -> UUID | None:
    """The run that supersedes this one. It is read from the notices, which leave out a successor that was retracted."""
    notices: list[Notice] = run.standing.notices
    for notice in notices:
        if notice.kind == NoticeKind.SUPERSEDED:
            return notice.instead
    return None


def _primary(run: Run) -> PrimaryMeasurement | None:
    primary = primary_measurement(run.manifest.spec)
    return cast(PrimaryMeasurement, asdict(primary)) if primary else None


def _rate(rate: Rate) -> PhysicalRate:
    return {"value": rate.value, "unit": rate.unit, "share": rate.share, "beyondLimit": rate.beyond_limit}
