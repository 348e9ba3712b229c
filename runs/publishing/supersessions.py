"""Replacing a run with a newer one. A supersession is in force only while the newer run is not retracted."""

from collections.abc import Collection
from uuid import UUID

from backplane.refusal import Refusal
from kernelindex_kit.policy.sources import RERUNS
from runs.models import Run
from runs.models.runs import RunQuerySet
from runs.publishing import dependents
from runs.publishing.admission import held_runs
from runs.publishing.lock import catalog_lock
from runs.publishing.published import Supersession
from runs.publishing.standings import refresh_groups


def possible_successors(run: Run) -> RunQuerySet:
    """Only a run of the same workload measures the same thing again."""
    return Run.objects.current().filter(group__workload=run.group.workload_id).exclude(pk=run.pk)


def why_not_successor(run: Run, *, workload_digest: str) -> str:
    """A sentence, or "" when a run of this workload may supersede `run`."""
    if workload_digest != run.group.workload_id:
        return "A run can be superseded only by one of the same operation and workload."
    if not Run.objects.current().contains(run):
        return "That run is already superseded, or retracted."
    return ""


def supersede_run(*, run: Run, by: Run) -> None:
    supersede_runs(pairs=[(run, by)])


def supersede_runs(*, pairs: Collection[tuple[Run, Run]]) -> None:
    """Each pair is a run and its successor."""
    with catalog_lock():
        for run, successor in pairs:
            reason = why_not_successor(run, workload_digest=successor.group.workload_id)
            if reason:
                raise Refusal(reason)
            if not possible_successors(run).contains(successor) or _leads_to(successor.pk, run.pk):
                raise Refusal("A run can be superseded only by another run that is neither retracted nor superseded.")
            Run.objects.filter(pk=run.pk).update(superseded_by=successor)
        refresh_groups({run.group_id for run, _ in pairs})
        dependents.cancel_reruns()


def lift_supersession(*, run: Run) -> None:
    with catalog_lock():
        lifted = Run.objects.filter(pk=run.pk, superseded_by__isnull=False).update(superseded_by=None)
        if not lifted:
            raise Refusal("This run is not superseded.")
        refresh_groups([run.group_id])


def link_imported(supersessions: Collection[Supersession]) -> set[str]:
    """Link each old run to its new one, where the index holds both. Returns the groups whose standings that changes.

    An import neither changes a supersession that the index holds, nor closes a ring.
    Reruns of one kernel are repeats, so none supersedes another.
    """
    ids = held_runs({str(key) for pair in supersessions for key in pair})
    groups: set[str] = set()
    for old_key, new_key in supersessions:
        old, new = ids.get(str(old_key)), ids.get(str(new_key))
        if not (old and new):
            continue
        unlinked = Run.objects.filter(pk=old, superseded_by=None).exclude(source=RERUNS)
        group = unlinked.values_list("group", flat=True).first()
        if group and not _leads_to(new, old):
            unlinked.update(superseded_by=new)
            groups.add(group)
    if groups:
        dependents.cancel_reruns()
    return groups


def _leads_to(start: UUID, end: UUID) -> bool:
    """Whether following successors from `start` arrives at `end`."""
    step: UUID | None = start
    while step and step != end:
        step = Run.objects.values_list("superseded_by", flat=True).get(pk=step)
    return step == end
