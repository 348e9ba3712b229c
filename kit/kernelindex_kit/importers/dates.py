"""Dates as people and spreadsheets write them. One that has two meanings is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time

from kernelindex_kit.records.errors import Problem, RecordError

# With single spaces for the separators. In all but these, the year or the month's name settles the order.
_NUMERIC = ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d")
_PLAIN = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y")
_CLOCK = re.compile(
    r"(?:[T ,]+| at )(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[AP]M)? ?"
    r"(?:Z|UTC|GMT|(?P<zone>[+-]\d\d:?\d\d))?$",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
_LONGEST = 60


def orders_of(column: Iterable[str]) -> tuple[str, ...]:
    """The numeric orders that fit a whole column: 22/05/2026 says that 03/06/2026 is in June."""
    fitting = set(_NUMERIC)
    for text in set(column):
        if fits := _dates(_CLOCK.sub("", text[:_LONGEST]), _NUMERIC):
            fitting &= fits.keys()
    return tuple(fitting) or _NUMERIC


def read_date(text: str) -> date:
    return read_moment(text).date()


def read_moment(text: str, path: str = "", orders: tuple[str, ...] = _NUMERIC) -> datetime:
    text = " ".join(text.split())[:_LONGEST]
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    clock = _CLOCK.search(text)
    meanings = sorted(set(_dates(_CLOCK.sub("", text), _PLAIN + orders).values()))
    if len(meanings) > 1:
        choices = " or ".join(map(str, meanings))
        raise RecordError(Problem(f"“{text}” could be {choices}; write the one that is meant", path))
    with suppress(ValueError, IndexError):
        return datetime.combine(meanings[0], _time(clock) if clock else time())
    raise RecordError(Problem(f"must be a date such as 2026-03-05, not “{text}”", path))


def instant(text: str, path: str, orders: tuple[str, ...] = _NUMERIC) -> str:
    """As a manifest spells it. A time with no zone is taken as UTC."""
    moment = read_moment(text, path, orders)
    try:
        in_utc = moment.astimezone(UTC) if moment.tzinfo else moment
    except OverflowError:
        raise RecordError(Problem(f"must be a date such as 2026-03-05, not “{text[:_LONGEST]}”", path)) from None
    return in_utc.replace(tzinfo=None).isoformat() + "Z"


def _dates(text: str, formats: Iterable[str]) -> dict[str, date]:
    plain = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", _WEEKDAY.sub("", text))
    plain = re.sub(r"\b(jan|feb|mar|apr|jun|jul|aug|sep|oct|nov|dec)[a-z]{1,6}", r"\1", plain.lower())
    plain = re.sub(r"[-/.,\s]+", " ", plain).strip()
    found = {}
    for format in formats:
        with suppress(ValueError):
            found[format] = datetime.strptime(plain, format).date()
    return found


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if half := clock["half"]:
        hour = datetime.strptime(f"{hour} {half}", "%I %p").hour
    return time.fromisoformat(f"{hour:02}{clock['rest']}{clock['zone'] or ''}")
