"""Deriving standings and records from stored facts. It writes nothing, so `audit` uses it too."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from kernelindex_kit.policy.assessment import RunStanding
from kernelindex_kit.policy.evidence import last_reproduced
from kernelindex_kit.policy.notices import Notice
from kernelindex_kit.policy.standing import GroupStanding, standings_of
from runs.models import Group
from runs.publishing.facts import facts_of_runs, least_times


class Place(NamedTuple):
    """The derived columns of a `Standing`. The rank is first, so that `[1:]` compares all the others."""

    rank: int | None
    project_id: str
    evidence: int
    notices: list[Notice]
    set_record: bool
    holds_source: bool
    reproduced_at: datetime | None


class Summary(NamedTuple):
    """The derived columns of a `Group`."""

    source_native: bool
    run_count: int
    size: int
    best_id: UUID | None
    previous_best_id: UUID | None
    record_at: datetime | None
    licenses: str


@dataclass(frozen=True, slots=True)
class DerivedRun:
    id: UUID
    source: str
    license: str
    kernel: str
    stored: Place | None
    derived: Place


@dataclass(frozen=True, slots=True)
class DerivedGroup:
    key: str
    operation: str
    gpu: str
    stored: Summary
    derived: Summary
    runs: list[DerivedRun]


def derive(keys: Collection[str]) -> list[DerivedGroup]:
    """What is stored for these groups, beside what the rules give now."""
    stored_columns = [f"standing__{name}" for name in Place._fields]
    members = facts_of_runs(keys, "implementation__project", "implementation__license", *stored_columns)
    limits = least_times({key: {facts.source for facts, _ in runs} for key, runs in members.items()})
    groups = Group.objects.filter(pk__among=keys).values_list("key", "operation", "gpu", "unit", *Summary._fields)
    derived = []
    for key, operation, gpu, unit, *stored_summary in groups:
        group = standings_of([facts for facts, _ in members[key]], unit=unit, least_ns=limits.get(key))
        runs = []
        for standing, (facts, (project, license, *stored_place)) in zip(group.runs, members[key], strict=True):
            stored = _stored(Place._make(stored_place))
            runs.append(DerivedRun(facts.id, facts.source, license, facts.kernel, stored, _place(standing, project)))
        derived.append(DerivedGroup(key, operation, gpu, Summary(*stored_summary), _summary(group, runs), runs))
    return derived


def _stored(joined: Place) -> Place | None:
    """A run that has just been written has no standing yet, so the join gives it only nulls."""
    return None if joined.evidence is None else joined


def _place(standing: RunStanding, project: str) -> Place:
    return Place(
        rank=standing.rank,
        project_id=project,
        evidence=standing.level.value,
        notices=standing.notices,
        set_record=standing.set_record,
        holds_source=standing.run.holds_source,
        reproduced_at=last_reproduced(standing.run.findings),
    )


def _summary(group: GroupStanding, runs: list[DerivedRun]) -> Summary:
    best = group.bests[-1] if group.bests else None
    previous = group.bests[-2] if len(group.bests) > 1 else None
    licenses = {run.license for run in runs if run.license and run.derived.rank}
    return Summary(
        source_native=group.source_native,
        run_count=len(group.runs),
        size=group.size,
        best_id=best.run if best else None,
        previous_best_id=previous.run if previous else None,
        record_at=best.observed_at if best and group.has_record_time else None,
        licenses="\n".join(sorted(licenses)),
    )
