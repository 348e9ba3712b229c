"""A case's samples, as a distribution and over time."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from kernelindex_kit.policy.figures import figure

BINS = 30


@dataclass(frozen=True, slots=True)
class SampleCharts:
    """Shapes are in a box of 100 by 100."""

    case: str
    samples: Sequence[int]

    @property
    def ends(self) -> tuple[str, str]:
        return figure(min(self.samples)), figure(max(self.samples))

    @property
    def histogram(self) -> str:
        counts = Counter(min(int(share * BINS), BINS - 1) for share in self._shares())
        width, tallest = 100 / BINS, max(counts.values())
        return "".join(
            f"M{place * width:.1f} 100v-{100 * count / tallest:.1f}h{0.85 * width:.1f}V100z"
            for place, count in sorted(counts.items())
        )

    @property
    def line(self) -> str:
        step = 100 / max(len(self.samples) - 1, 1)
        return " ".join(f"{call * step:.1f},{98 - 96 * share:.1f}" for call, share in enumerate(self._shares()))

    @property
    def rows(self) -> list[tuple[str, str]]:
        """Ten calls to a row."""
        return [
            (f"{first + 1}–{first + len(some)}", "  ".join(f"{sample:,}" for sample in some))
            for first in range(0, len(self.samples), 10)
            for some in [self.samples[first : first + 10]]
        ]

    def _shares(self) -> list[float]:
        low, high = min(self.samples), max(self.samples)
        return [(sample - low) / (high - low) if high > low else 0.5 for sample in self.samples]
