"""Numbers as pages show them: three significant digits and a unit."""

import math

_TIME_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1.0, "ns"))
_NANOSECONDS = {"ns": 1.0, "us": 1e3, "ms": 1e6, "s": 1e9}
_UNIT_WORDS = {"bytes": "B", "kib": "KiB", "mib": "MiB", "gib": "GiB"}


def significant(value: float) -> str:
    if value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value:.3g}"
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(abs(rounded))))}f}"


def nanoseconds(value: float, unit: str) -> float | None:
    """None when the unit is not one of time."""
    return value * _NANOSECONDS[unit] if unit in _NANOSECONDS else None


def scaled(value: float, unit: str) -> tuple[str, str]:
    """The number and its unit, apart: `(2_990_000, "ns")` gives `("2.99", "ms")`."""
    if (time := nanoseconds(value, unit)) is None:
        return significant(value), unit_label(unit)
    size, name = next((step for step in _TIME_UNITS if abs(time) >= step[0] * 0.9995), _TIME_UNITS[-1])
    return significant(time / size), name


def figure(value: float | None, unit: str = "ns") -> str:
    return "—" if value is None else " ".join(scaled(value, unit))


def unit_label(unit: str) -> str:
    """`gb_s` reads GB/s, `tflops` TFLOP/s and `mb` MB."""
    amount = unit.removesuffix("_per_second").removesuffix("_per_s").removesuffix("_s")
    if amount.endswith("flops"):
        amount = amount.removesuffix("s")
    short = len(amount) == 2 or amount.endswith("flop")
    label = _UNIT_WORDS.get(amount, amount.upper() if short else amount.replace("_", " "))
    return label if amount == unit else f"{label}/s"
