"""An operation's comparison groups, and the one that its page opens on."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Any, cast

import orjson

from backplane.paging import PAGE_SIZE, Page
from catalog.reads.groups import GroupWithBest
from catalog.reads.tables import Column, Table
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment, Hardware
from runs.models import Group, Operation

# Groups are sorted by their workloads' sizes in Python, so there is a limit to how many are read. An operation that
# has more lists them in the database's order instead, with the most entries first.
GROUPS_AT_ONCE = 12 * PAGE_SIZE
# An axis of this name only seeds random inputs, so it is not a size.
SEED_AXIS = "seed"


@dataclass
class OperationGroup(GroupWithBest):
    """A group with its workload and environment, which tell it from the operation's other groups."""

    workload_json: Annotated[str, Column("workload__text")]
    dtypes: Annotated[str, Column("workload__dtypes")]
    protocol_title: Annotated[str, Column("protocol__title")]
    environment_json: Annotated[str, Column("environment__text")]
    # Those of its ranked implementations, one to a line.
    licenses: str

    @cached_property
    def workload(self) -> Any:
        return orjson.loads(self.workload_json)["spec"]

    @cached_property
    def axes(self) -> dict[str, int]:
        return dict(self.workload.get("axes", {}))

    @property
    def suite_sizes(self) -> str:
        """The range of each size that varies between a suite's cases."""
        sizes_by_axis = defaultdict(list)
        for case in self.workload.get("cases", ()):
            for axis, size in case["axes"].items():
                sizes_by_axis[axis].append(size)

        ranges = []
        for axis, sizes in sizes_by_axis.items():
            if axis != SEED_AXIS and min(sizes) < max(sizes):
                ranges.append(f"{axis} = {min(sizes)} to {max(sizes)}")
        return " · ".join(ranges)

    @property
    def hardware(self) -> Hardware:
        return _parse_environment(self.environment_json)["hardware"]

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        """Every part of its comparison key except the workload."""
        group = self.group
        return group.gpu, group.environment, group.protocol, group.metric, group.statistic, group.unit

    @property
    def setup(self) -> str:
        """Its protocol and its main software, in a line."""
        software = _parse_environment(self.environment_json)["software"]
        parts = [self.protocol_title] if self.protocol_title else []
        if cuda := software.get("cudaToolkit"):
            parts.append(f"CUDA {cuda}")
        if framework := software.get("framework"):
            parts.append(f"{framework['name']} {framework['version']}")
        return " · ".join(parts)


_GROUPS = Table(OperationGroup, Group.objects.order_by("-size", "key"))


@dataclass(frozen=True)
class OperationGroups:
    operation: Operation
    # Up to GROUPS_AT_ONCE, with the most entries first.
    rows: list[OperationGroup]
    # The one that the page shows. None if the operation has no runs.
    chosen: OperationGroup | None
    # False when no group is what the reader asked for, so that another was chosen.
    is_as_requested: bool

    @property
    def has_more(self) -> bool:
        return len(self.rows) == GROUPS_AT_ONCE

    @cached_property
    def in_display_order(self) -> list[OperationGroup]:
        return sorted(self.rows, key=_display_order)

    def page(self, place: str) -> Page[OperationGroup]:
        if self.has_more:
            return _GROUPS.page(place, operation=self.operation.pk)
        return Page.of(self.in_display_order, place)

    def one_for_each_gpu(self, chosen: OperationGroup) -> list[OperationGroup]:
        """The chosen group, and for each other GPU the group that is most like it, or else the largest."""

        def unlikeness(row: OperationGroup) -> tuple[bool, bool, bool]:
            has_other_workload = row.group.workload != chosen.group.workload
            has_other_protocol = row.group.protocol != chosen.group.protocol
            return row.best is None, has_other_workload, has_other_protocol

        by_gpu = {chosen.group.gpu: chosen}
        for row in sorted(self.rows, key=unlikeness):
            by_gpu.setdefault(row.group.gpu, row)
        return sorted(by_gpu.values(), key=lambda row: row.group.gpu_name)


def groups_of(operation: Operation, *, key: str | None, workload: str | None, gpu: str | None) -> OperationGroups:
    """A group can be asked for by its comparison key, or else by its workload's digest, its GPU's slug or both."""
    requested = {"key": key} if key else {"workload": workload, "gpu": gpu}
    filters = {field: value.lower() for field, value in requested.items() if value}

    rows = _GROUPS.rows(GROUPS_AT_ONCE, operation=operation.pk)
    matches = [row for row in rows if _passes(row, filters)]
    if not matches and len(rows) == GROUPS_AT_ONCE:
        matches = _GROUPS.rows(1, operation=operation.pk, **filters)

    chosen = max(matches or rows, key=_interest, default=None)
    return OperationGroups(operation, rows, chosen, is_as_requested=bool(matches) or not filters)


def _passes(row: OperationGroup, filters: dict[str, str]) -> bool:
    return all(getattr(row.group, field) == value for field, value in filters.items())


def _interest(row: OperationGroup) -> tuple[int, float]:
    """The group with the most entries wins, and then the slowest, since a small workload times mostly the launch."""
    best_value = row.best.value if row.best else None
    return row.group.size, best_value or 0


def _display_order(row: OperationGroup) -> tuple[object, ...]:
    """Groups with a ranked run come first. They are sorted by GPU, then conditions, and then sizes."""
    # Axes are compared in the order in which the workload's summary names them.
    summary = f" {row.group.workload_summary}"
    positions_and_sizes = sorted((summary.find(f" {axis} ="), size) for axis, size in row.axes.items())
    sizes = [size for _, size in positions_and_sizes]
    return row.best is None, row.group.gpu_name, row.conditions, sizes


@lru_cache(maxsize=256)
def _parse_environment(manifest_json: str) -> ExecutionEnvironment:
    return cast(ExecutionEnvironment, orjson.loads(manifest_json)["spec"])
