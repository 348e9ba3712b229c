"""Times as people type them."""

import re
from decimal import Decimal

from django.core.exceptions import ValidationError

from kernelindex_kit.records.values import LARGEST, NANOSECONDS

_TIME = re.compile(
    r"""
    [~≈]? \s*
    (?P<number> [0-9.,]{1,30} )
    (?P<exponent> e[-+]?[0-9]{1,2} )? \s*
    (?P<unit> [^\W\d]* ) \.?
    """,
    re.VERBOSE,
)
_UNIT = re.compile(r"(?P<prefix>n|nano|u|μ|micro|m|milli|)(?:s|secs?|seconds?)")
_SHORT_PREFIXES = {"nano": "n", "micro": "u", "milli": "m"}
_GROUPED_IN_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")


def read_time(text: str) -> int:
    """Nanoseconds, from `8.1 us`, `2.99ms`, `8,1 µs` or `1.2e-3 seconds`."""
    time = _TIME.fullmatch(text.strip().casefold())
    if not time:
        raise ValidationError("Type one time with its unit, such as 8.1 us or 2.99 ms.")
    unit = _UNIT.fullmatch(time["unit"])
    if not unit:
        raise ValidationError("Give the time a unit: ns, us, ms or s.")

    prefix = _SHORT_PREFIXES.get(unit["prefix"], unit["prefix"])
    number = _without_commas(time["number"], in_nanoseconds=prefix == "n")
    exponent = time["exponent"] or ""
    nanoseconds = round(Decimal(number + exponent) * NANOSECONDS[f"{prefix}s"])
    if not 1 <= nanoseconds <= LARGEST:
        raise ValidationError("The time must be between 1 ns and 100 days.")
    return nanoseconds


def _without_commas(number: str, *, in_nanoseconds: bool) -> str:
    """A comma either separates thousands or is a decimal point. Nobody types a fraction of a nanosecond."""
    if _GROUPED_IN_THOUSANDS.fullmatch(number):
        could_be_a_decimal_point = number.count(",") == 1 and "." not in number and not in_nanoseconds
        if could_be_a_decimal_point:
            readings = f"{number.replace(',', '')} or {number.replace(',', '.')}"
            raise ValidationError(f"“{number}” could be {readings}. Type it without the comma.")
        return number.replace(",", "")

    number = number.replace(",", ".")
    if number.count(".") > 1 or number == ".":
        raise ValidationError("Type the number with digits and at most one point, such as 8.1.")
    return number


def spelt_time(nanoseconds: int) -> str:
    """With every digit, so that reading it again gives the same time."""
    for unit in ("s", "ms", "us"):
        if nanoseconds >= NANOSECONDS[unit]:
            number = Decimal(nanoseconds) / NANOSECONDS[unit]
            return f"{number.normalize():f} {unit}"
    return f"{nanoseconds} ns"
