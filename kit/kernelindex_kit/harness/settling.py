"""Whether a kernel was still warming up when its timing began."""

from collections.abc import Sequence
from statistics import median

_SLOWER_THAN_SETTLED = 1.25


def unsettled_count(samples_ns: Sequence[int]) -> int:
    """How many samples at the start are all well above the later half's median. A slow one further on is kept."""
    later_half = samples_ns[len(samples_ns) // 2 :]
    limit_ns = _SLOWER_THAN_SETTLED * median(later_half)
    return next(place for place, sample in enumerate(samples_ns) if sample <= limit_ns)
