"""A case's samples, as a distribution and over time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

BINS = 30
CALLS_A_ROW = 10
# Both charts are drawn in a square of this side, with y growing downwards.
_SIDE = 100
# The share of its bin that a bar fills.
_BAR_WIDTH = 0.85
# Above and below the line, so that its stroke is not cut off.
_MARGIN = 2


@dataclass(frozen=True, slots=True)
class SampleCharts:
    case: str
    samples: Sequence[int]

    @property
    def fastest(self) -> int:
        return min(self.samples)

    @property
    def slowest(self) -> int:
        return max(self.samples)

    @property
    def histogram(self) -> str:
        """The `d` of an SVG path, with a bar for each bin that is not empty."""
        counts = Counter(min(int(share * BINS), BINS - 1) for share in self._shares())
        tallest = max(counts.values())
        bin_width = _SIDE / BINS
        bars = []
        for bin_number, count in sorted(counts.items()):
            left = bin_number * bin_width
            height = _SIDE * count / tallest
            bars.append(f"M{left:.1f} {_SIDE}v-{height:.1f}h{_BAR_WIDTH * bin_width:.1f}V{_SIDE}z")
        return "".join(bars)

    @property
    def line(self) -> str:
        """The `points` of an SVG polyline, one for each call."""
        step = _SIDE / max(len(self.samples) - 1, 1)
        bottom = _SIDE - _MARGIN
        height = _SIDE - 2 * _MARGIN
        points = [f"{call * step:.1f},{bottom - height * share:.1f}" for call, share in enumerate(self._shares())]
        return " ".join(points)

    @property
    def rows(self) -> list[tuple[str, str]]:
        """The table behind the charts: a range of calls, and their times."""
        rows = []
        for start in range(0, len(self.samples), CALLS_A_ROW):
            samples = self.samples[start : start + CALLS_A_ROW]
            calls = f"{start + 1}–{start + len(samples)}"
            rows.append((calls, "  ".join(f"{sample:,}" for sample in samples)))
        return rows

    def _shares(self) -> list[float]:
        """Where each sample lies between the fastest, at 0, and the slowest, at 1."""
        fastest = self.fastest
        spread = self.slowest - fastest
        if not spread:
            return [0.5] * len(self.samples)
        return [(sample - fastest) / spread for sample in self.samples]
