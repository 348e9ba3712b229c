"""Whether the difference between two runs of one comparison group says anything about their kernels."""

from typing import NamedTuple

from backplane.prepared import prepared
from kernelindex_kit.policy.notices import NoticeKind
from kernelindex_kit.policy.ranking import kernel_of, noise_of, noise_range
from runs.models import Run

_unranked_with_source = prepared(
    lambda group, source_digest: Run.objects.filter(
        standing__group=group, standing__rank=None, implementation__source_digest=source_digest
    ).values_list("standing__notices", "low", "value", "high")
)


def is_same_kernel(run: Run, other: Run) -> bool:
    if run.implementation_id == other.implementation_id:
        return True
    digest = run.implementation.source_digest
    # Most pairs differ here, which spares reading their manifests.
    if digest != other.implementation.source_digest:
        return False
    return kernel_of(run.implementation.manifest.spec) == kernel_of(other.implementation.manifest.spec)


class Range(NamedTuple):
    low: float
    high: float

    def overlaps(self, other: "Range") -> bool:
        return self.low <= other.high and other.low <= self.high


def range_of(run: Run) -> Range:
    """Where noise could put a ranked run's value: its interval, the noise between runs, and its repeats.

    Ranks cannot say whether two runs are within noise: a leaderboard ranks by value alone, and ties do not chain.
    """
    measured = [run.low, run.value, run.high]
    if run.standing.has(NoticeKind.REPEATED):
        for notices, *of_repeat in _unranked_with_source(run.group_id, run.implementation.source_digest):
            if any(notice.kind == NoticeKind.REPEAT and notice.instead == run.id for notice in notices):
                measured += of_repeat
    return Range(*noise_range(run.value or 0, noise_of(run.group.unit), measured))
