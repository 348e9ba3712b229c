"""How many claims were reproduced, for each source and GPU."""

from dataclasses import dataclass
from functools import lru_cache

from django.db.models import Count, Q

from kernelindex_kit.policy.evidence import CONCLUSIVE, Level, Outcome
from runs.models import Gpu, Source, Verdict


@dataclass(frozen=True, slots=True)
class Score:
    """Counts of runs. One with several verdicts is counted under each of their outcomes."""

    source: Source
    gpu: Gpu
    judged: int
    verified: int
    slower: int
    faster: int
    incorrect: int
    undecided: int


@lru_cache(maxsize=1)
def scoreboard(catalog_stamp: int) -> list[Score]:
    """The stamp is only the cache's key, so the counts are taken again whenever the catalog has changed."""
    by_source_and_gpu = Verdict.objects.counting().values("run__source", "run__group__gpu")
    rows = by_source_and_gpu.order_by("run__source", "run__group__gpu").annotate(
        judged=Count("run", distinct=True),
        verified=_runs_where(Q(run__standing__evidence__gte=Level.VERIFIED)),
        slower=_runs_where(Q(outcome=Outcome.SLOWER)),
        faster=_runs_where(Q(outcome=Outcome.FASTER)),
        incorrect=_runs_where(Q(outcome=Outcome.INCORRECT)),
        undecided=_runs_where(~Q(outcome__in=CONCLUSIVE)),
    )
    sources = Source.objects.in_bulk({row["run__source"] for row in rows})
    gpus = Gpu.objects.in_bulk({row["run__group__gpu"] for row in rows})
    return [
        Score(
            source=sources[row["run__source"]],
            gpu=gpus[row["run__group__gpu"]],
            judged=row["judged"],
            verified=row["verified"],
            slower=row["slower"],
            faster=row["faster"],
            incorrect=row["incorrect"],
            undecided=row["undecided"],
        )
        for row in rows
    ]


def _runs_where(condition: Q) -> Count:
    return Count("run", distinct=True, filter=condition)
