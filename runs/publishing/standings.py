"""Storing ranks, levels, record times and counts, in the transaction that changed what they rest on."""

from collections.abc import Collection, Iterable, Iterator
from itertools import batched
from typing import NamedTuple
from uuid import UUID

from backplane.bulk import insert, update
from runs.models import AttachedFile, ChangedGroup, Group, Run, Standing, Workload
from runs.publishing.attached_files import groups_of_manifests
from runs.publishing.counts import RunCounts, add_to_column
from runs.publishing.derivation import DerivedGroup, StandingColumns, derive
from runs.publishing.distinctions import refresh_distinctions

GROUPS_AT_ONCE = 500


class BeatenRun(NamedTuple):
    """A run that held its group's record time, and the run that has taken it."""

    id: UUID
    beaten_by: UUID


def refresh_groups(keys: Iterable[str]) -> list[BeatenRun]:
    """Derive these groups again, and store what has changed. The caller holds the catalog's lock."""
    keys = sorted(keys)
    beaten: list[BeatenRun] = []
    counts = RunCounts()
    for some_keys in batched(keys, GROUPS_AT_ONCE, strict=False):
        groups = derive(some_keys)
        _store_standings(groups)
        changed = [group for group in groups if group.derived != group.stored]
        update(Group, [{"key": group.key, **group.derived._asdict()} for group in changed])
        beaten += _beaten_runs(changed)
        for group in groups:
            counts.count_change(group)
    counts.add_to_stored()
    refresh_distinctions(keys)
    insert(ChangedGroup, [{"key": key} for key in keys])
    return beaten


def groups_resting_on(artifact_digests: Collection[str]) -> set[str]:
    """The groups whose levels, or whose obstacles to a rerun, can change when these artifacts arrive or go."""
    if not artifact_digests:
        return set()
    candidates = (
        Run.objects.filter(implementation__source_digest__among=artifact_digests),
        Run.objects.filter(samples_digest__among=artifact_digests).exclude(samples_digest=""),
        Run.objects.filter(logs_digest__among=artifact_digests).exclude(logs_digest=""),
    )
    with_this_reference = Group.objects.filter(operation__reference_digest__among=artifact_digests)
    keys = set(with_this_reference.values_list("pk", flat=True))
    for runs in candidates:
        keys.update(runs.values_list("group", flat=True))
    return keys


def groups_using(digest: str) -> set[str]:
    """Like `groups_resting_on`, for a file that may also be attached, or named by a workload.

    No column has the files that a workload names, so it reads every workload.
    """
    manifests = AttachedFile.objects.filter(artifact=digest).values_list("manifest_digest", flat=True)
    workloads = Workload.objects.filter(text__contains=digest).values_list("pk", flat=True)
    return groups_resting_on([digest]) | groups_of_manifests([*manifests, *workloads])


def _store_standings(groups: list[DerivedGroup]) -> None:
    new_rows = []
    changed_rows = []
    # A new run moves all those behind it by the same step, which is one statement however many they are.
    rank_steps = {}
    for group in groups:
        for run in group.runs:
            if run.stored == run.derived:
                continue
            step = _step_in_rank(run.stored, run.derived)
            if step:
                rank_steps[run.id] = step
                continue
            row = {"run_id": run.id, "group_id": group.key, **run.derived._asdict()}
            if run.stored:
                changed_rows.append(row)
            else:
                new_rows.append(row)
    insert(Standing, new_rows)
    update(Standing, changed_rows)
    add_to_column(Standing, "rank", rank_steps)


def _step_in_rank(stored: StandingColumns | None, derived: StandingColumns) -> int:
    """How far a ranked run has moved, if nothing else about it has changed. Otherwise 0."""
    if stored and stored.rank and derived.rank and stored._replace(rank=derived.rank) == derived:
        return derived.rank - stored.rank
    return 0


def _beaten_runs(groups: list[DerivedGroup]) -> Iterator[BeatenRun]:
    """A record time is beaten when its run is still ranked, and another kernel now ranks above it."""
    for group in groups:
        old_id, new_id = group.stored.best_id, group.derived.best_id
        if old_id and new_id and old_id != new_id:
            runs = {run.id: run for run in group.runs}
            old, new = runs[old_id], runs[new_id]
            if old.derived.rank not in (None, 1) and old.kernel != new.kernel:
                yield BeatenRun(old_id, beaten_by=new_id)
