"""Storing ranks, levels, records and counts, in the transaction that changed what they rest on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TypeVar
from uuid import UUID

from django.db.models import F

from backplane.bulk import batches, insert, update
from runs.models import Group, Operation, Project, Run, Standing, Tally
from runs.publishing.derivation import DerivedGroup, derive
from runs.publishing.distinctions import refresh_distinctions

Key = TypeVar("Key")

GROUPS_AT_ONCE = 500


def refresh_groups(keys: Iterable[str]) -> list[tuple[UUID, UUID]]:
    """Returns each run whose record has fallen, with the run that took it."""
    fallen: list[tuple[UUID, UUID]] = []
    tallies: Counter[tuple[str, str, int]] = Counter()
    operations: Counter[str] = Counter()
    projects: Counter[str] = Counter()
    keys = sorted(keys)
    for some in batches(keys, GROUPS_AT_ONCE):
        groups = derive(some)
        _store_places(groups)
        changed = [group for group in groups if group.derived != group.stored]
        update(Group, ({"key": group.key, **group.derived._asdict()} for group in changed))
        fallen += _fallen_records(changed)
        for group in groups:
            for run in group.runs:
                tallies[run.source, group.gpu, run.derived.evidence] += 1
                projects[run.derived.project_id] += 1
                if run.stored:
                    tallies[run.source, group.gpu, run.stored.evidence] -= 1
                    projects[run.stored.project_id] -= 1
                else:
                    operations[group.operation] += 1
    for (source, gpu, evidence), more in tallies.items():
        if more:
            tally, _ = Tally.objects.get_or_create(source_id=source, gpu_id=gpu, evidence=evidence)
            Tally.objects.filter(pk=tally.pk).update(runs=F("runs") + more)
    for model, counts in ((Operation, operations), (Project, projects)):
        for more, pks in _by_value(counts):
            model.objects.filter(pk__among=pks).update(run_count=F("run_count") + more)
    refresh_distinctions(keys)
    return fallen


def groups_resting_on(artifact_digests: Collection[str]) -> set[str]:
    """The groups whose levels can change when these artifacts arrive or are taken down."""
    candidates = (
        Run.objects.filter(implementation__source_digest__among=artifact_digests),
        Run.objects.filter(samples_digest__among=artifact_digests).exclude(samples_digest=""),
        Run.objects.filter(logs_digest__among=artifact_digests).exclude(logs_digest=""),
    )
    return {key for runs in candidates for key in runs.values_list("group", flat=True)}


def _store_places(groups: list[DerivedGroup]) -> None:
    new: list[Mapping[str, object]] = []
    changed: list[Mapping[str, object]] = []
    # A new run moves all those behind it by the same step, which is one statement however many they are.
    steps: dict[UUID, int] = {}
    for group in groups:
        for run in group.runs:
            stored, derived = run.stored, run.derived
            if stored == derived:
                continue
            if stored and stored.rank and derived.rank and stored[1:] == derived[1:]:
                steps[run.id] = derived.rank - stored.rank
            else:
                row = {"run_id": run.id, "group_id": group.key, **derived._asdict()}
                (changed if stored else new).append(row)
    insert(Standing, new)
    update(Standing, changed)
    for step, ids in _by_value(steps):
        Standing.objects.filter(pk__among=ids).update(rank=F("rank") + step)


def _by_value(amounts: Mapping[Key, int]) -> Iterator[tuple[int, list[Key]]]:
    """Each amount other than zero, with a batch of the keys that have it."""
    keys: dict[int, list[Key]] = defaultdict(list)
    for key, amount in amounts.items():
        if amount:
            keys[amount].append(key)
    for amount, same in keys.items():
        for some in batches(same, 5000):
            yield amount, some


def _fallen_records(groups: list[DerivedGroup]) -> Iterator[tuple[UUID, UUID]]:
    """A record falls when the group's leader is still ranked, and another kernel has now beaten it."""
    for group in groups:
        old_id, new_id = group.stored.best_id, group.derived.best_id
        if old_id and new_id and old_id != new_id:
            runs = {run.id: run for run in group.runs}
            old, new = runs[old_id], runs[new_id]
            if old.derived.rank not in (None, 1) and old.kernel != new.kernel:
                yield old_id, new_id
