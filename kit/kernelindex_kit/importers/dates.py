"""Dates as people and spreadsheets write them. One that has two meanings is refused."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time

from kernelindex_kit.records.errors import Problem, RecordError

# Formats for `strptime`, with single spaces as separators. A date such as 03/06/26 fits several of the first kind.
# In the second, a long year or a month's name settles the order.
_AMBIGUOUS = ("%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d")
_UNAMBIGUOUS = ("%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y")
_CLOCK = re.compile(
    r"(?:[T ,]+| at )(?P<hour>\d{1,2})(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[AP]M)? ?"
    r"(?:Z|UTC|GMT|(?P<zone>[+-]\d\d:?\d\d))?$",
    re.IGNORECASE,
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
_LONGEST = 60


def orders_of(column: Iterable[str]) -> tuple[str, ...]:
    """The numeric orders that fit a whole column: 22/05/2026 says that 03/06/2026 is in June."""
    fitting = set(_AMBIGUOUS)
    for text in set(column):
        without_clock = _CLOCK.sub("", text[:_LONGEST])
        if fits := _dates(without_clock, _AMBIGUOUS):
            fitting &= fits.keys()
    return tuple(fitting) or _AMBIGUOUS


def read_date(text: str) -> date:
    return read_moment(text).date()


def read_moment(text: str, path: str = "", orders: tuple[str, ...] = _AMBIGUOUS) -> datetime:
    text = " ".join(text.split())[:_LONGEST]
    with suppress(ValueError):
        return datetime.fromisoformat(text.upper())
    clock = _CLOCK.search(text)
    dates = _dates(_CLOCK.sub("", text), _UNAMBIGUOUS + orders)
    meanings = sorted(set(dates.values()))
    if len(meanings) > 1:
        choices = " or ".join(map(str, meanings))
        raise RecordError(Problem(f"“{text}” could be {choices}; write the one that is meant", path))
    if meanings:
        with suppress(ValueError):
            return datetime.combine(meanings[0], _time(clock) if clock else time())
    raise RecordError(Problem(f"must be a date such as 2026-03-05, not “{text}”", path))


def instant(text: str, path: str, orders: tuple[str, ...] = _AMBIGUOUS) -> str:
    """As a manifest spells it. A time with no zone is taken as UTC."""
    moment = read_moment(text, path, orders)
    try:
        in_utc = moment.astimezone(UTC) if moment.tzinfo else moment
    except OverflowError:
        raise RecordError(Problem(f"must be a date such as 2026-03-05, not “{text[:_LONGEST]}”", path)) from None
    return in_utc.replace(tzinfo=None).isoformat() + "Z"


def _dates(text: str, formats: Iterable[str]) -> dict[str, date]:
    """The date that the text gives in each format that it fits. “Tue, March 3rd 2026” is read as “mar 3 2026”."""
    plain = _WEEKDAY.sub("", text)
    plain = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", plain)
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
