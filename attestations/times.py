"""Times as people type them."""

import re
from decimal import Decimal

from django.core.exceptions import ValidationError

from kernelindex_kit.records.values import LARGEST, NANOSECONDS

_TIME = re.compile(r"[~≈]?\s*([0-9.,]{1,30})(e[-+]?[0-9]{1,2})?\s*([^\W\d]*)\.?")
_UNIT = re.compile(r"(n|nano|u|μ|micro|m|milli|)(?:s|secs?|seconds?)")
_PREFIXES = {"nano": "n", "micro": "u", "milli": "m"}
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")


def read_time(text: str) -> int:
    """Nanoseconds, from `8.1 us`, `2.99ms`, `8,1 µs` or `1.2e-3 seconds`."""
    if not (time := _TIME.fullmatch(text.strip().casefold())):
        raise ValidationError("Type one time with its unit, such as 8.1 us or 2.99 ms.")
    if not (unit := _UNIT.fullmatch(time[3])):
        raise ValidationError("Give the time a unit: ns, us, ms or s.")
    scale = NANOSECONDS[_PREFIXES.get(unit[1], unit[1]) + "s"]
    nanoseconds = round(Decimal(_plain(time[1], whole=scale == 1) + (time[2] or "")) * scale)
    if not 1 <= nanoseconds <= LARGEST:
        raise ValidationError("The time must be between 1 ns and 100 days.")
    return nanoseconds


def _plain(number: str, *, whole: bool) -> str:
    if _THOUSANDS.fullmatch(number):
        if number.count(",") == 1 and "." not in number and not whole:
            readings = f"{number.replace(',', '')} or {number.replace(',', '.')}"
            raise ValidationError(f"“{number}” could be {readings}. Type it without the comma.")
        number = number.replace(",", "")
    number = number.replace(",", ".")
    if number.count(".") > 1 or number == ".":
        raise ValidationError("Type the number with digits and at most one point, such as 8.1.")
    return number


def spelt_time(nanoseconds: int) -> str:
    """With every digit, so that reading it again gives the same time."""
    unit = next((unit for unit in ("s", "ms", "us") if nanoseconds >= NANOSECONDS[unit]), "ns")
    return f"{(Decimal(nanoseconds) / NANOSECONDS[unit]).normalize():f} {unit}"
