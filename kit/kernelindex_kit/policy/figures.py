"""Numbers as pages show them: three significant digits and a unit."""

import math

_TIME_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "µs"))
# 999.5 µs would round to 1,000 µs, so it is shown as 1.00 ms.
_ROUNDS_UP_TO_ONE = 0.9995
_NANOSECONDS = {"ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9}
_UNIT_WORDS = {"bytes": "B", "kib": "KiB", "mib": "MiB", "gib": "GiB"}


def significant(value: float) -> str:
    if value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3g}"
    rounded = float(f"{value:.3g}")
    exponent = math.floor(math.log10(abs(rounded)))
    decimals = max(0, 2 - exponent)
    return f"{rounded:,.{decimals}f}"


def nanoseconds(value: float, unit: str) -> float | None:
    """None when the unit is not one of time."""
    return value * _NANOSECONDS[unit] if unit in _NANOSECONDS else None


def scaled(value: float, unit: str) -> tuple[str, str]:
    """The number and its unit, apart: `(2_990_000, "ns")` gives `("2.99", "ms")`."""
    time_ns = nanoseconds(value, unit)
    if time_ns is None:
        return significant(value), unit_label(unit)
    for unit_ns, label in _TIME_UNITS:
        if abs(time_ns) >= unit_ns * _ROUNDS_UP_TO_ONE:
            return significant(time_ns / unit_ns), label
    return significant(time_ns), "ns"


def figure(value: float | None, unit: str = "ns") -> str:
    return "—" if value is None else " ".join(scaled(value, unit))


def unit_label(unit: str) -> str:
    """`gb_s` reads GB/s, `tflops` TFLOP/s and `mb` MB."""
    amount = unit.removesuffix("_per_second").removesuffix("_per_s").removesuffix("_s")
    if amount.endswith("flops"):
        amount = amount.removesuffix("s")
    if amount in _UNIT_WORDS:
        label = _UNIT_WORDS[amount]
    elif len(amount) == 2 or amount.endswith("flop"):
        label = amount.upper()
    else:
        label = amount.replace("_", " ")
    is_rate = amount != unit
    return f"{label}/s" if is_rate else label
