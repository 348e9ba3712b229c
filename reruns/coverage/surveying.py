"""Keeping the stored coverage up with the catalog, a few changed groups at a time."""

import time
from collections import Counter
from collections.abc import Collection

from django.db import transaction
from django.db.models import F, Sum

from backplane.bulk import insert
from backplane.locks import lock_scopes
from backplane.waiting_writers import yield_to_waiting_writers
from reruns.coverage.deriving import Survey, survey_of
from reruns.models import Coverage, GroupCoverage, UncheckedRecord
from runs.models import ChangedGroup, Group

CHANGES_AT_ONCE = 500
# A step ends with the group that takes it past this.
RUNS_AT_ONCE = 2000
_LOCK = "coverage"


def survey_changed_groups(*, seconds: float = float("inf")) -> None:
    """Until none is left, or the time is up. Several can run at once, and each can be broken off anywhere."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and (changes := _oldest_changes()):
        keys = set(changes.values())
        # Reading takes long, so it holds no lock. A group that changes meanwhile is listed again.
        survey = survey_of(keys)
        yield_to_waiting_writers()
        with transaction.atomic():
            lock_scopes(_LOCK)
            listed = ChangedGroup.objects.filter(pk__among=changes)
            # Otherwise another worker has been here first, and may have seen a later state.
            if listed.count() == len(changes):
                listed.delete()
                _store(keys, survey)


def recount_coverage() -> None:
    """A survey only adds to the totals, so one that is wrong would stay wrong."""
    with transaction.atomic():
        lock_scopes(_LOCK)
        Coverage.objects.all().delete()
        _add_to_totals(totals_of_groups())
    survey_changed_groups()


def totals_of_groups() -> Counter[tuple[str, str, str]]:
    """By source, card and obstacles."""
    summed = GroupCoverage.objects.values_list("source", "gpu", "obstacles").annotate(total=Sum("runs"))
    return Counter({(source, gpu, obstacles): total for source, gpu, obstacles, total in summed})


def _oldest_changes() -> dict[int, str]:
    """The keys of their groups, by their ids."""
    oldest = dict(ChangedGroup.objects.order_by("pk").values_list("pk", "key")[:CHANGES_AT_ONCE])
    run_counts = dict(Group.objects.filter(pk__among=set(oldest.values())).values_list("pk", "run_count"))
    taken: dict[int, str] = {}
    runs = 0
    for change, key in oldest.items():
        if runs >= RUNS_AT_ONCE and key in run_counts:
            break
        taken[change] = key
        # A group that is listed several times is read once.
        runs += run_counts.pop(key, 0)
    return taken


def _store(keys: Collection[str], survey: Survey) -> None:
    stored = GroupCoverage.objects.filter(group__among=keys)
    change: Counter[tuple[str, str, str]] = Counter()
    for source, gpu, obstacles, runs in stored.values_list("source", "gpu", "obstacles", "runs"):
        change[source, gpu, obstacles] -= runs
    for place, runs in survey.runs.items():
        change[place.source, place.gpu, place.obstacles] += runs
    _add_to_totals(change)

    stored.delete()
    insert(GroupCoverage, [{**place._asdict(), "runs": runs} for place, runs in survey.runs.items()])
    UncheckedRecord.objects.filter(group__among=keys).delete()
    insert(UncheckedRecord, [record._asdict() for record in survey.records])


def _add_to_totals(amounts: Counter[tuple[str, str, str]]) -> None:
    for (source, gpu, obstacles), amount in amounts.items():
        if amount:
            total, _ = Coverage.objects.get_or_create(source_id=source, gpu=gpu, obstacles=obstacles)
            Coverage.objects.filter(pk=total.pk).update(runs=F("runs") + amount)
    Coverage.objects.filter(runs=0).delete()
