"""One run's value against another's. Callers pass only ranked runs of one comparison group."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

from kernelindex_kit.policy.comparison import direction
from kernelindex_kit.policy.figures import nanoseconds, significant

# Below this, three digits of a factor would hide the difference, so it is given as a percentage.
SMALLEST_FACTOR = 1.01


class Measured(Protocol):
    """A run, as a model or as a row. It may have `low` and `high` too, the ends of its 95% interval."""

    @property
    def value(self) -> float | None: ...


@dataclass(frozen=True, slots=True)
class Ratio:
    """A value divided by the baseline's. `low` and `high` are the extremes that the two 95% intervals allow."""

    value: float
    low: float | None
    high: float | None
    unit: str

    def __str__(self) -> str:
        """Such as "1.25× faster". The factor is never below 1."""
        if self.value == 1:
            return "equal"
        factor = max(self.value, 1 / self.value)
        amount = percent(factor - 1) if factor < SMALLEST_FACTOR else f"{significant(factor)}×"
        return f"{amount} {self._comparative}"

    @property
    def _comparative(self) -> str:
        lower_is_better = direction(self.unit) == 1
        is_lower = self.value < 1
        is_better = is_lower == lower_is_better
        is_time = bool(nanoseconds(1, self.unit))
        if is_time:
            return "faster" if is_better else "slower"
        return "better" if is_better else "worse"

    @property
    def interval(self) -> str:
        """The range of the factor that `str` gives, so it is inverted for a ratio below 1."""
        if self.low is None or self.high is None:
            return ""
        low, high = self.low, self.high
        if self.value < 1:
            low, high = 1 / high, 1 / low
        low_text, high_text = significant(low), significant(high)
        if low_text == high_text:
            return f"{low:,.3f}–{high:,.3f}×"
        return f"{low_text}–{high_text}×"


def percent(share: float) -> str:
    """To two significant digits, and never with an exponent."""
    rounded = Decimal(f"{share * 100:.2g}")
    return f"{rounded:f}%"


def ratio_of(run: Measured, baseline: Measured, unit: str) -> Ratio | None:
    if not run.value or not baseline.value:
        return None
    value = run.value / baseline.value
    low, high = _interval_of(run)
    baseline_low, baseline_high = _interval_of(baseline)
    # The baseline's ratio to itself is exactly 1, so it has no interval.
    if run is not baseline and low and high and baseline_low and baseline_high:
        return Ratio(value, low / baseline_high, high / baseline_low, unit)
    return Ratio(value, None, None, unit)


def _interval_of(run: Measured) -> tuple[float | None, float | None]:
    return getattr(run, "low", None), getattr(run, "high", None)
