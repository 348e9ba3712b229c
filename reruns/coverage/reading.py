"""The stored coverage, as the pages and the command show it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import QuerySet

from kernelindex_kit.policy.runnable import ObstacleKind
from reruns.coverage.labels import LABELS, Label
from reruns.models import Coverage, UncheckedRecord
from reruns.obstacles import LACK_OF_CODE
from runs.models import ChangedGroup, Gpu, Source


class Blocked(NamedTuple):
    label: Label
    runs: int


@dataclass(slots=True)
class Counts:
    """Of some runs."""

    # By the kinds of obstacle that they have.
    by_obstacles: Counter[frozenset[ObstacleKind]] = field(default_factory=Counter)

    @property
    def runs(self) -> int:
        return self.by_obstacles.total()

    @property
    def now(self) -> int:
        return self.by_obstacles[frozenset()]

    @property
    def with_code(self) -> int:
        """Those that could be rerun if the index held every source file and reference."""
        return self._with_at_most(LACK_OF_CODE)

    @property
    def with_code_and_inputs(self) -> int:
        """If it also held every recorded input, however large."""
        return self._with_at_most(LACK_OF_CODE | {ObstacleKind.INPUTS})

    @property
    def blocked(self) -> list[Blocked]:
        """The commonest first. A run is counted under each of its obstacles."""
        return self._blocked(leaving_out=frozenset())

    @property
    def blocked_even_with_code(self) -> list[Blocked]:
        return self._blocked(leaving_out=LACK_OF_CODE)

    def _with_at_most(self, obstacles: frozenset[ObstacleKind]) -> int:
        return sum(runs for kinds, runs in self.by_obstacles.items() if kinds <= obstacles)

    def _blocked(self, *, leaving_out: frozenset[ObstacleKind]) -> list[Blocked]:
        by_kind: Counter[ObstacleKind] = Counter()
        for kinds, runs in self.by_obstacles.items():
            by_kind.update(dict.fromkeys(kinds - leaving_out, runs))
        blocked = [Blocked(label, by_kind[kind]) for kind, label in LABELS.items() if by_kind[kind]]
        return sorted(blocked, key=lambda each: -each.runs)


class CoverageRow(NamedTuple):
    source: Source
    gpu: Gpu
    counts: Counts


def coverage_rows(stored: QuerySet[Coverage]) -> list[CoverageRow]:
    """One for each source and card: by source, and then the largest first."""
    counts: defaultdict[tuple[str, str], Counts] = defaultdict(Counts)
    for source, gpu, obstacles, runs in stored.values_list("source", "gpu", "obstacles", "runs"):
        counts[source, gpu].by_obstacles[frozenset(map(ObstacleKind, obstacles.split()))] += runs
    sources = Source.objects.in_bulk({source for source, _ in counts})
    gpus = Gpu.objects.in_bulk({gpu for _, gpu in counts})
    rows = [CoverageRow(sources[source], gpus[gpu], each) for (source, gpu), each in counts.items() if gpu in gpus]
    return sorted(rows, key=lambda row: (str(row.source).casefold(), -row.counts.runs, row.gpu.slug))


def in_all(rows: Iterable[CoverageRow]) -> Counts:
    total = Counts()
    for row in rows:
        total.by_obstacles.update(row.counts.by_obstacles)
    return total


def unchecked_records() -> QuerySet[UncheckedRecord]:
    """Those that most deserve a look first, with what a list shows of each."""
    manifests = ("run__text", "run__group__operation__text", "run__group__workload__text", "run__implementation__text")
    shown = ("run__group__operation", "run__group__workload", "run__group__gpu", "run__implementation", "run__standing")
    return UncheckedRecord.objects.select_related(*shown).defer(*manifests)


def is_behind() -> bool:
    """Whether the catalog has changes that are not counted yet."""
    return ChangedGroup.objects.exists()
