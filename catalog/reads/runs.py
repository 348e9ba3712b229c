"""Runs as the rows of tables."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from django.db.models.functions import Coalesce, Lower
from pydantic import Field, PlainSerializer

from catalog.reads.tables import Camel, Table, constant
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.notices import Notice, NoticeKind, reasons_unranked
from runs.models import Run
from runs.models.groups import group_label, group_url

LevelSlug = Literal["reported", "reproducible", "verified", "replicated"]
Evidence = Annotated[int, PlainSerializer(lambda level: Level(level).slug, return_type=LevelSlug)]
Reasons = Annotated[list[Notice], PlainSerializer(reasons_unranked, return_type=list[NoticeKind])]


@dataclass(slots=True)
class Holder(Camel):
    """The least that names a run. Its value is in its group's unit."""

    id: UUID
    value: float | None
    evidence: Annotated[Evidence, "standing__evidence"]
    implementation_title: Annotated[str, "implementation__title"]
    project_name: Annotated[str, "implementation__project__name"]
    notices: Annotated[list[Notice], "standing__notices", Field(alias="standing")]


@dataclass(slots=True)
class Entry(Holder):
    """A run in its comparison group. `low` and `high` bound its 95% interval."""

    low: float | None
    high: float | None
    status: str
    observed_at: datetime
    source: str
    rank: Annotated[int | None, "standing__rank"]
    ineligible_reasons: Annotated[Reasons, "standing__notices"]
    holds_source: Annotated[bool, "standing__holds_source"]
    implementation: Annotated[str, "implementation__slug"]
    implementation_digest: Annotated[str, "implementation"]
    project: Annotated[str, "implementation__project"]
    license: Annotated[str, "implementation__license"]

    @property
    def observed(self) -> str:
        return self.observed_at.date().isoformat()

    @property
    def status_label(self) -> str:
        return self.status.replace("_", " ")


@dataclass(slots=True)
class GroupLine(Camel):
    """A comparison group. `size` counts its ranked entries. `distinction` tells it from others of the same name."""

    key: str
    operation: Annotated[str, "operation__slug"]
    operation_title: Annotated[str, "operation__title"]
    workload: str
    workload_summary: Annotated[str, "workload__summary"]
    distinction: str
    gpu: str
    gpu_name: Annotated[str, "gpu__name"]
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
class Result(Camel):
    """A run, with the group that says what it measured."""

    run: Annotated[Entry, ""]
    group: Annotated[GroupLine, "group__"]

    @property
    def ranking_url(self) -> str:
        return f"{self.group.url}&at={self.run.id}" if self.group.run_count > 1 else self.group.url


# Every run has a standing. Saying so makes the join an inner one, which lets the planner start from its indexes.
_RUNS = Run.objects.filter(standing__isnull=False)
# Sorts after any measured value.
_LAST = 1e308

RANKED = Table(Entry, Run.objects.ranked())
UNRANKED = Table(Entry, _RUNS.filter(standing__rank=None).order_by("-standing__pk"))
RECORD_HISTORY = Table(Entry, _RUNS.filter(standing__set_record=True).order_by("-observed_at", "pk"))
NEWEST = Table(Result, _RUNS.order_by("-pk"))
# The same order, in the table whose index serves the filter `standing__project`.
NEWEST_OF_PROJECT = Table(Result, _RUNS.order_by("-standing__pk"))
# Lower() changes no slug. It keeps the planner from reading all of a GPU's groups to find one implementation's runs.
BY_GPU = Table(
    Result, _RUNS.annotate(card=Lower("group__gpu"), result=Coalesce("value", _LAST)).order_by("card", "result", "pk")
)
BY_STANDING = Table(
    Result, _RUNS.annotate(place=Coalesce("standing__rank", 2**31 - 1)).order_by("place", "-group__size", "-pk")
)
REPRODUCED = Table(
    Result,
    _RUNS.filter(
        standing__evidence__gte=constant(Level.VERIFIED),
        standing__reproduced_at__isnull=False,
        standing__rank__isnull=False,
    ).order_by("-standing__reproduced_at"),
)
