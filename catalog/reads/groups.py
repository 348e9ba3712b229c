"""Comparison groups with their best runs, and the record times that those hold."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import Field

from catalog.links import compare_url
from catalog.ratios import Ratio, ratio_of
from catalog.reads.runs import BriefRun, GroupRow
from catalog.reads.tables import ApiRow, Column, Nested, Table
from runs.models import Group


@dataclass(slots=True)
class GroupWithBest(ApiRow):
    """A comparison group and its best run, if any is ranked."""

    group: Annotated[GroupRow, Nested()]
    best: Annotated[BriefRun | None, Nested("best")]

    @property
    def contest(self) -> str:
        """How many entries its best run has beaten, in words."""
        return f"best of {self.group.size:,}" if self.group.size > 1 else "the only entry"


@dataclass(slots=True)
class RecordTime(ApiRow):
    """The best run of a group in which one kernel is ranked ahead of another, and the run that was best before."""

    since: Annotated[datetime, Column("record_at")]
    group: Annotated[GroupRow, Nested()]
    best: Annotated[BriefRun, Nested("best"), Field(alias="holder")]
    previous: Annotated[BriefRun | None, Nested("previous_best")]

    @property
    def day(self) -> str:
        return self.since.date().isoformat()

    @property
    def gain(self) -> Ratio | None:
        return ratio_of(self.best, self.previous, self.group.unit) if self.previous else None

    @property
    def compare_url(self) -> str:
        return compare_url([self.previous.id, self.best.id]) if self.previous else ""


GROUPS = Table(GroupWithBest, Group.objects.order_by("-size", "key"))
RECORD_TIMES = Table(RecordTime, Group.objects.filter(record_at__isnull=False).order_by("-record_at", "key"))
