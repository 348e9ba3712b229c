"""How many claims were reproduced, for each source and GPU."""

from functools import lru_cache
from typing import NamedTuple

from django.db.models import Count, Q

from backplane.stamps import CATALOG, read_stamps
from kernelindex_kit.policy.evidence import Level, Outcome
from runs.models import Gpu, Source, Verdict

_COUNTED = {
    "rerun": Q(),
    "verified": Q(run__standing__evidence__gte=Level.VERIFIED),
    "slower": Q(outcome=Outcome.SLOWER),
    "faster": Q(outcome=Outcome.FASTER),
    "incorrect": Q(outcome=Outcome.INCORRECT),
    "undecided": Q(outcome__in=(Outcome.INCONCLUSIVE, Outcome.OTHER_HARDWARE)),
}


class Score(NamedTuple):
    source: Source
    gpu: Gpu
    # Of runs, in the order of `_COUNTED`. A run with several verdicts is counted under each.
    counts: list[int]


def scoreboard() -> list[Score]:
    return _scoreboard(read_stamps(CATALOG)[CATALOG])


@lru_cache(maxsize=1)
def _scoreboard(catalog_stamp: int) -> list[Score]:
    counts = {f"{name}_runs": Count("run", distinct=True, filter=which) for name, which in _COUNTED.items()}
    verdicts = Verdict.objects.counting()
    by = ("run__source", "run__group__gpu")
    rows = verdicts.values_list(*by).annotate(**counts).order_by(*by)
    gpus = Gpu.objects.in_bulk({row[1] for row in rows})
    sources = Source.objects.in_bulk({row[0] for row in rows})
    return [Score(sources[source], gpus[gpu], numbers) for source, gpu, *numbers in rows]
