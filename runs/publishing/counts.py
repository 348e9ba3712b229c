"""The stored counts of runs: by source, card and level, by operation, and by project."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from django.db.models import F, Model

from runs.models import Operation, Project, Tally
from runs.publishing.derivation import DerivedGroup, DerivedRun, StandingColumns


class RunCounts:
    """Some runs counted, or the change that deriving their groups again makes to the stored counts."""

    def __init__(self) -> None:
        self.tallies: Counter[tuple[str, str, int]] = Counter()
        self.operations: Counter[str] = Counter()
        self.projects: Counter[str] = Counter()

    def count(self, group: DerivedGroup, run: DerivedRun, standing: StandingColumns, amount: int = 1) -> None:
        self.tallies[run.source, group.gpu, standing.evidence] += amount
        self.operations[group.operation] += amount
        self.projects[standing.project_id] += amount

    def count_change(self, group: DerivedGroup) -> None:
        for run in group.runs:
            if run.stored == run.derived:
                continue
            self.count(group, run, run.derived)
            if run.stored:
                self.count(group, run, run.stored, -1)

    def add_to_stored(self) -> None:
        for (source, gpu, evidence), amount in self.tallies.items():
            if amount:
                tally, _ = Tally.objects.get_or_create(source_id=source, gpu_id=gpu, evidence=evidence)
                Tally.objects.filter(pk=tally.pk).update(runs=F("runs") + amount)
        add_to_column(Operation, "run_count", self.operations)
        add_to_column(Project, "run_count", self.projects)


def add_to_column(model: type[Model], column: str, amounts: Mapping[Any, int]) -> None:
    """`amounts` is by primary key. The rows that gain the same amount take one statement, however many they are."""
    keys_by_amount = defaultdict(list)
    for key, amount in amounts.items():
        if amount:
            keys_by_amount[amount].append(key)
    for amount, keys in keys_by_amount.items():
        model._default_manager.filter(pk__among=keys).update(**{column: F(column) + amount})
