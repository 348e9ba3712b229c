"""Runs as the rows of tables. The API returns these dataclasses too, so a new field is a new key in its replies."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from django.db.models.functions import Coalesce, Lower
from pydantic import Field, PlainSerializer

from backplane.links import url_for
from catalog.reads.tables import ApiRow, Column, Nested, Table, constant
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.notices import Notice, NoticeKind, reasons_unranked
from runs.models import Run
from runs.models.groups import group_label, group_url

LevelSlug = Literal["reported", "reproducible", "verified", "replicated"]
# An evidence level, which is stored as a number and which the API gives by name.
Evidence = Annotated[int, PlainSerializer(lambda level: Level(level).slug, return_type=LevelSlug)]
# A run's notices, of which the API gives the kinds that keep it out of the ranking.
ReasonsUnranked = Annotated[list[Notice], PlainSerializer(reasons_unranked, return_type=list[NoticeKind])]


@dataclass(slots=True)
class BriefRun(ApiRow):
    """Enough to name a run and show its number. Its value is in its group's unit."""

    id: UUID
    value: float | None
    evidence: Annotated[Evidence, Column("standing__evidence")]
    implementation_title: Annotated[str, Column("implementation__title")]
    project_name: Annotated[str, Column("implementation__project__name")]
    notices: Annotated[list[Notice], Column("standing__notices"), Field(alias="standing")]

    @property
    def url(self) -> str:
        return url_for("run", self.id)


@dataclass(slots=True)
class RunRow(BriefRun):
    """A run in its comparison group. `low` and `high` bound its 95% interval."""

    low: float | None
    high: float | None
    status: str
    observed_at: datetime
    source: str
    rank: Annotated[int | None, Column("standing__rank")]
    ineligible_reasons: Annotated[ReasonsUnranked, Column("standing__notices")]
    holds_source: Annotated[bool, Column("standing__holds_source")]
    implementation: Annotated[str, Column("implementation__slug")]
    implementation_digest: Annotated[str, Column("implementation")]
    project: Annotated[str, Column("implementation__project")]
    license: Annotated[str, Column("implementation__license")]

    @property
    def observed(self) -> str:
        return self.observed_at.date().isoformat()

    @property
    def status_label(self) -> str:
        return self.status.replace("_", " ")


@dataclass(slots=True)
class GroupRow(ApiRow):
    """A comparison group. `size` counts its ranked entries. `distinction` tells it from others of the same name."""

    key: str
    operation: Annotated[str, Column("operation__slug")]
    operation_title: Annotated[str, Column("operation__title")]
    workload: str
    workload_summary: Annotated[str, Column("workload__summary")]
    distinction: str
    gpu: str
    gpu_name: Annotated[str, Column("gpu__name")]
    protocol: str
    environment: str
    metric: str
    statistic: str
    unit: str
    size: int
    run_count: int
    source_native: bool

    @property
    def label(self) -> str:
        return group_label(self.workload_summary, self.distinction)

    @property
    def url(self) -> str:
        return group_url(self.operation, self.key)


@dataclass(slots=True)
class RunWithGroup(ApiRow):
    """A run, with the group that says what it measured."""

    run: Annotated[RunRow, Nested()]
    group: Annotated[GroupRow, Nested("group")]

    @property
    def ranking_url(self) -> str:
        """Its group's ranking, opened at this run if there are others."""
        if self.group.run_count > 1:
            return f"{self.group.url}&at={self.run.id}"
        return self.group.url


# Every run has a standing. Saying so makes the join an inner one, which lets the planner start from its indexes.
_RUNS = Run.objects.filter(standing__isnull=False)
# What a run with no value or no rank is sorted by, so that it comes last.
_NO_VALUE = 1e308
_NO_RANK = 2**31 - 1

RANKED = Table(RunRow, Run.objects.ranked())
UNRANKED = Table(RunRow, _RUNS.filter(standing__rank=None).order_by("-standing__pk"))
RECORD_HISTORY = Table(RunRow, _RUNS.filter(standing__set_record=True).order_by("-observed_at", "pk"))
NEWEST = Table(RunWithGroup, _RUNS.order_by("-pk"))
# The order of NEWEST, taken from the standing's table, whose index serves the filter `standing__project`.
NEWEST_OF_PROJECT = Table(RunWithGroup, _RUNS.order_by("-standing__pk"))
BY_GPU = Table(
    RunWithGroup,
    _RUNS.annotate(
        # Slugs are in lower case already. Lower() keeps the planner from reading all of a GPU's groups in this order
        # to find one implementation's runs.
        gpu_slug=Lower("group__gpu"),
        value_or_last=Coalesce("value", _NO_VALUE),
    ).order_by("gpu_slug", "value_or_last", "pk"),
)
LATEST_VERIFIED = Table(
    RunWithGroup,
    _RUNS.filter(
        standing__evidence__gte=constant(Level.VERIFIED),
        standing__reproduced_at__isnull=False,
        standing__rank__isnull=False,
    ).order_by("-standing__reproduced_at"),
)


def best_placed_run(implementation_digest: str) -> Run | None:
    """The implementation's run with the best rank. Of those with equal ranks, the one in the largest group."""
    runs = Run.objects.whole().filter(implementation=implementation_digest)
    return runs.order_by(Coalesce("standing__rank", _NO_RANK), "-group__size", "-pk").first()
