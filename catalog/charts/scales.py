"""An axis of a plot: its range, its ticks, and where a value falls on it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

# Values that span more than this factor get a logarithmic scale.
WIDEST_LINEAR = 20
MOST_TICKS = 5
FEWEST_LOGARITHMIC_TICKS = 3
# A logarithmic scale reaches this factor beyond its values, so that no point lies on the edge.
LOGARITHMIC_MARGIN = 1.15


@dataclass(frozen=True, slots=True)
class Scale:
    low: float
    high: float
    logarithmic: bool
    # Each value with its label.
    ticks: list[tuple[float, str]]

    @classmethod
    def fitting(
        cls, values: Sequence[float], label: Callable[[float], str], base: int = 10, widest: int = WIDEST_LINEAR
    ) -> Scale:
        """A linear scale starts at zero. A logarithmic one has its ticks at powers of `base`, if enough of them fit."""
        low, high = min(values), max(values)
        if low > 0 and high / low > widest:
            low, high = low / LOGARITHMIC_MARGIN, high * LOGARITHMIC_MARGIN
            ticks = _powers_between(low, high, base)
            if len(ticks) < FEWEST_LOGARITHMIC_TICKS:
                ticks = _round_numbers_between(low, high)
            return cls(low, high, logarithmic=True, ticks=[(tick, label(tick)) for tick in ticks])

        ticks = _even_ticks_around(min(low, 0), high)
        labelled = [(tick, label(tick) if tick else "0") for tick in ticks]
        return cls(ticks[0], ticks[-1], logarithmic=False, ticks=labelled)

    def percent(self, value: float) -> float:
        """How far a value lies from the low end."""
        if self.logarithmic:
            return 100 * math.log(value / self.low) / math.log(self.high / self.low)
        return 100 * (value - self.low) / (self.high - self.low)


def _powers_between(low: float, high: float, base: int) -> list[float]:
    """Powers are skipped evenly if there are more than MOST_TICKS."""
    lowest = math.ceil(math.log(low, base))
    highest = math.floor(math.log(high, base))
    exponents = range(lowest, highest + 1)
    stride = max(1, math.ceil(len(exponents) / MOST_TICKS))
    return [float(base) ** exponent for exponent in exponents[::stride]]


def _round_numbers_between(low: float, high: float) -> list[float]:
    """1, 2, 5, 10, 20 and so on. Over a wide range, 1, 3, 10, 30."""
    digits = (1, 2, 5) if high / low < 50 else (1, 3)
    numbers = []
    for exponent in range(math.floor(math.log10(low)), math.ceil(math.log10(high))):
        numbers += [10.0**exponent * digit for digit in digits]
    return [number for number in numbers if low <= number <= high]


def _even_ticks_around(low: float, high: float) -> list[float]:
    """Multiples of a round step, from one at or below `low` to one above `high`."""
    span = high - low or 1
    smallest_step = span / (MOST_TICKS - 1)
    magnitude = 10 ** math.floor(math.log10(smallest_step))
    round_steps = [digit * magnitude for digit in (1, 2, 5, 10)]
    step = next(step for step in round_steps if step >= smallest_step)
    first = math.floor(low / step)
    last = math.floor(high / step) + 1
    return [step * multiple for multiple in range(first, last + 1)]
