"""Deriving standings and record times from stored facts. It writes nothing, so `audit` uses it too."""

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
from runs.publishing.facts import RunRow, StoredRun, facts_of_runs
from runs.publishing.physical_limits import physical_limits


class StandingColumns(NamedTuple):
    """The derived columns of a `Standing`."""

    rank: int | None
    project_id: str
    evidence: int
    notices: list[Notice]
    set_record: bool
    holds_source: bool
    reproduced_at: datetime | None


class GroupColumns(NamedTuple):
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
    # None for a run that has just been written.
    stored: StandingColumns | None
    derived: StandingColumns


@dataclass(frozen=True, slots=True)
class DerivedGroup:
    key: str
    operation: str
    gpu: str
    stored: GroupColumns
    derived: GroupColumns
    runs: list[DerivedRun]


def derive(keys: Collection[str]) -> list[DerivedGroup]:
    """What is stored for these groups, beside what the rules give now."""
    standing_columns = [f"standing__{name}" for name in StandingColumns._fields]
    runs_by_group = facts_of_runs(keys, "implementation__project", "implementation__license", *standing_columns)
    sources_by_group = {key: _sources_of(runs) for key, runs in runs_by_group.items()}
    limits = physical_limits(sources_by_group)

    derived = []
    for row in Group.objects.filter(pk__among=keys).values("key", "operation", "gpu", "unit", *GroupColumns._fields):
        key = row["key"]
        stored_runs = runs_by_group[key]
        group = standings_of([run.facts for run in stored_runs], unit=row["unit"], least_ns=limits.get(key))
        runs = [_derived_run(standing, run.row) for standing, run in zip(group.runs, stored_runs, strict=True)]
        derived.append(
            DerivedGroup(
                key=key,
                operation=row["operation"],
                gpu=row["gpu"],
                stored=GroupColumns(**{name: row[name] for name in GroupColumns._fields}),
                derived=_group_columns(group, runs),
                runs=runs,
            )
        )
    return derived


def _sources_of(runs: list[StoredRun]) -> set[str]:
    return {run.facts.source for run in runs}


def _derived_run(standing: RunStanding, row: RunRow) -> DerivedRun:
    derived = StandingColumns(
        rank=standing.rank,
        project_id=row.implementation__project,
        evidence=standing.level.value,
        notices=standing.notices,
        set_record=standing.set_record,
        holds_source=standing.run.holds_source,
        reproduced_at=last_reproduced(standing.run.findings),
    )
    return DerivedRun(
        id=row.id,
        source=row.source,
        license=row.implementation__license,
        kernel=standing.run.kernel,
        stored=_stored_standing(row),
        derived=derived,
    )


def _stored_standing(row: RunRow) -> StandingColumns | None:
    """A run that has just been written has no standing yet, so the join gives it only nulls."""
    if row.standing__evidence is None:
        return None
    return StandingColumns(
        rank=row.standing__rank,
        project_id=row.standing__project_id,
        evidence=row.standing__evidence,
        notices=row.standing__notices,
        set_record=row.standing__set_record,
        holds_source=row.standing__holds_source,
        reproduced_at=row.standing__reproduced_at,
    )


def _group_columns(group: GroupStanding, runs: list[DerivedRun]) -> GroupColumns:
    best = group.bests[-1] if group.bests else None
    previous = group.bests[-2] if len(group.bests) > 1 else None
    licenses = {run.license for run in runs if run.license and run.derived.rank}
    return GroupColumns(
        source_native=group.source_native,
        run_count=len(group.runs),
        size=group.size,
        best_id=best.run if best else None,
        previous_best_id=previous.run if previous else None,
        record_at=best.observed_at if best and group.has_record_time else None,
        licenses="\n".join(sorted(licenses)),
    )
