"""Whether the difference between two runs of one comparison group says anything about their kernels."""

from typing import Any, NamedTuple

from django.db.models import QuerySet

from backplane.prepared import prepared
from kernelindex_kit.policy.notices import NoticeKind
from kernelindex_kit.policy.ranking import kernel_of, noise_of, noise_range
from runs.models import Run


@prepared
def _unranked_with_code(group_key: str, code_digest: str) -> QuerySet[Run, Any]:
    runs = Run.objects.filter(standing__group=group_key, standing__rank=None, implementation__source_digest=code_digest)
    return runs.values_list("standing__notices", "low", "value", "high")


def is_same_kernel(run: Run, other: Run) -> bool:
    if run.implementation_id == other.implementation_id:
        return True
    # Most pairs differ in their code's digest, which spares reading their manifests.
    if run.implementation.source_digest != other.implementation.source_digest:
        return False
    return kernel_of(run.implementation.manifest.spec) == kernel_of(other.implementation.manifest.spec)


class NoiseRange(NamedTuple):
    low: float
    high: float

    def overlaps(self, other: NoiseRange) -> bool:
        return self.low <= other.high and other.low <= self.high


def noise_range_of(run: Run) -> NoiseRange:
    """Where noise could put a ranked run's value, given its interval, the usual noise between runs, and its repeats.

    Equal ranks would not be enough to tell. A leaderboard ranks by value alone, and two runs that are close can fall
    on either side of the end of a tie.
    """
    measured = [run.low, run.value, run.high]
    if run.standing.has(NoticeKind.REPEATED):
        for notices, low, value, high in _unranked_with_code(run.group_id, run.implementation.source_digest):
            is_its_repeat = any(notice.kind == NoticeKind.REPEAT and notice.instead == run.id for notice in notices)
            if is_its_repeat:
                measured += [low, value, high]
    low, high = noise_range(run.value or 0, noise_of(run.group.unit), measured)
    return NoiseRange(low, high)
