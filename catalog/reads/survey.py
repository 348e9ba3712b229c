"""An operation's comparison groups, and the one that its page opens on."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, Any, cast

import orjson

from backplane.paging import PAGE_SIZE, Page
from catalog.reads.groups import Lead
from catalog.reads.runs import GroupLine, Holder
from catalog.reads.tables import Table
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment, Hardware
from runs.models import Group, Operation

# Groups are put in order of their sizes in Python, so an operation with more lists them largest first.
GROUPS_AT_ONCE = 12 * PAGE_SIZE


@dataclass
class Surveyed:
    workload_text: Annotated[str, "workload__text"]
    dtypes: Annotated[str, "workload__dtypes"]
    protocol_title: Annotated[str, "protocol__title"]
    environment_text: Annotated[str, "environment__text"]
    licenses: str
    group: Annotated[GroupLine, ""]
    best: Annotated[Holder | None, "best__"]

    @property
    def lead(self) -> Lead:
        return Lead(self.group, self.best)

    @cached_property
    def workload(self) -> Any:
        return orjson.loads(self.workload_text)["spec"]

    @cached_property
    def axes(self) -> dict[str, int]:
        return dict(self.workload.get("axes", {}))

    @property
    def suite_sizes(self) -> str:
        """The range of each size that varies between a suite's cases."""
        sizes = defaultdict(list)
        for case in self.workload.get("cases", ()):
            for name, size in case["axes"].items():
                sizes[name].append(size)
        varying = ((name, min(each), max(each)) for name, each in sizes.items() if name != "seed")
        return " · ".join(f"{name} = {low} to {high}" for name, low, high in varying if low < high)

    @property
    def hardware(self) -> Hardware:
        return _environment(self.environment_text)["hardware"]

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        """All of its comparison key but the workload."""
        group = self.group
        return group.gpu, group.environment, group.protocol, group.metric, group.statistic, group.unit

    @property
    def setting(self) -> str:
        """Enough of its protocol and software to tell it from its neighbours."""
        software = _environment(self.environment_text)["software"]
        cuda, framework = software.get("cudaToolkit"), software.get("framework")
        parts = self.protocol_title, cuda and f"CUDA {cuda}", framework and "{name} {version}".format(**framework)
        return " · ".join(filter(None, parts))


@dataclass(frozen=True)
class Survey:
    # The largest first.
    groups: list[Surveyed]
    chosen: Surveyed | None
    # False when no group is as the reader asked, so that another was chosen.
    as_asked: bool

    @property
    def is_cut(self) -> bool:
        return len(self.groups) == GROUPS_AT_ONCE

    @cached_property
    def by_size(self) -> list[Surveyed]:
        return sorted(self.groups, key=_by_size)

    def on_each_gpu(self) -> list[Surveyed]:
        """The chosen group, and for each other GPU that of the same workload, or else the largest."""
        if not (chosen := self.chosen):
            return []
        picks = {chosen.group.gpu: chosen}
        for one in sorted(self.groups, key=lambda one: (not one.best, _differs(one, chosen))):
            picks.setdefault(one.group.gpu, one)
        return sorted(picks.values(), key=lambda one: one.group.gpu_name)


_SURVEYED = Table(Surveyed, Group.objects.order_by("-size", "key"))


def survey(operation: Operation, *, cohort: str | None, workload: str | None, gpu: str | None) -> Survey:
    groups = _SURVEYED.rows(GROUPS_AT_ONCE, operation=operation.pk)
    narrowed = {"key": cohort} if cohort else {"workload": workload, "gpu": gpu}
    wanted = {name: value.lower() for name, value in narrowed.items() if value}
    matches = [one for one in groups if all(getattr(one.group, name) == value for name, value in wanted.items())]
    if not matches and len(groups) == GROUPS_AT_ONCE:
        matches = _SURVEYED.rows(1, operation=operation.pk, **wanted)
    # Among equally contested groups, the slowest says most: a small size times little but the launch.
    chosen = max(
        matches or groups, key=lambda one: (one.group.size, one.best.value or 0 if one.best else 0), default=None
    )
    return Survey(groups, chosen, bool(matches or not wanted))


def groups_page(operation: Operation, found: Survey, place: str) -> Page[Surveyed]:
    if found.is_cut:
        return _SURVEYED.page(place, operation=operation.pk)
    return Page.of(found.by_size, place)


def _by_size(one: Surveyed) -> tuple[object, ...]:
    """Sizes count in the order that the workload's summary gives them."""
    summary = f" {one.group.workload_summary}"
    sizes = sorted((summary.find(f" {name} ="), size) for name, size in one.axes.items())
    return not one.best, one.group.gpu_name, one.conditions, [size for _, size in sizes]


def _differs(one: Surveyed, chosen: Surveyed) -> tuple[bool, bool]:
    return one.group.workload != chosen.group.workload, one.group.protocol != chosen.group.protocol


@lru_cache(maxsize=256)
def _environment(text: str) -> ExecutionEnvironment:
    return cast(ExecutionEnvironment, orjson.loads(text)["spec"])
