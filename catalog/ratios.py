"""One run's value against another's. Callers pass only ranked runs of one comparison group."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

from kernelindex_kit.policy.comparison import direction
from kernelindex_kit.policy.figures import nanoseconds, significant


class Valued(Protocol):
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
        if self.value == 1:
            return "equal"
        better = (self.value < 1) == (direction(self.unit) == 1)
        words = ("slower", "faster") if nanoseconds(1, self.unit) else ("worse", "better")
        factor = max(self.value, 1 / self.value)
        # Near 1, three digits of a factor would hide the difference.
        amount = percent(factor - 1) if factor < 1.01 else f"{significant(factor)}×"
        return f"{amount} {words[better]}"

    @property
    def interval(self) -> str:
        """The same way up as the factor in the text."""
        if self.low is None or self.high is None:
            return ""
        low, high = (self.low, self.high) if self.value >= 1 else (1 / self.high, 1 / self.low)
        ends = significant(low), significant(high)
        return "–".join(ends if ends[0] != ends[1] else (f"{low:,.3f}", f"{high:,.3f}")) + "×"


def percent(share: float) -> str:
    """To two significant digits."""
    return f"{Decimal(f'{share * 100:.2g}'):f}%"


def ratio_of(run: Valued, baseline: Valued, unit: str) -> Ratio | None:
    if not (run.value and baseline.value):
        return None
    low, high, base_low, base_high = (getattr(one, end, 0) for one in (run, baseline) for end in ("low", "high"))
    # A run against itself is certain.
    if run is not baseline and low and high and base_low and base_high:
        return Ratio(run.value / baseline.value, low / base_high, high / base_low, unit)
    return Ratio(run.value / baseline.value, None, None, unit)
