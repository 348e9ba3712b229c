"""Units as people write them, alone or in a column's title."""

import re
import unicodedata

from kernelindex_kit.policy.comparison import direction
from kernelindex_kit.records import names
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.values import NANOSECONDS

# Words that say what was measured, and so which units can go with them.
METRIC_WORDS = {
    **dict.fromkeys(["time", "latency", "runtime", "duration", "elapsed"], "latency"),
    **dict.fromkeys(["throughput", "tput", "bandwidth", "bw", "gbs"], "throughput"),
    **dict.fromkeys(["memory", "mem", "vram"], "memory"),
}
_SPELLINGS = {
    **dict.fromkeys(["sec", "secs", "second", "seconds"], "s"),
    **dict.fromkeys(["msec", "millisecond", "milliseconds"], "ms"),
    **dict.fromkeys(["usec", "microsecond", "microseconds"], "us"),
    **dict.fromkeys(["nsec", "nanosecond", "nanoseconds"], "ns"),
    **dict.fromkeys(["tflop_s", "tflops_s"], "tflops"),
    "gflop_s": "gflops",
    "gbps": "gb_s",
    "tbps": "tb_s",
}
_AMOUNT = r"[kmgtp]i?b|bytes|[kmgtp]?(?:fl)?ops?|items|elements|tokens|samples"
# “Tokens/s” is a rate whatever it counts, but “triton_s” is a time.
_PER_SECOND = re.compile(rf"(?:[kmgt] )?([a-z]+)(?: ?/ ?s|[ _]per[ _](?:s|second))|({_AMOUNT})_s")
_WORD = re.compile(
    rf"""
    (?:{_AMOUNT})_s(?![^\W_])                                           # a rate such as gb_s
    | [^\W_]+ (?: /s(?:ec)?(?![^\W_]) | [ _]per[ _]s(?:ec(?:ond)?)?\b )?  # a word, with its “/s” or “per second”
    | %
    """,
    re.VERBOSE,
)


def unit_named(text: str) -> str | None:
    """The index's spelling of a unit, or None for text that is not just a unit with a known direction."""
    written = re.sub(r"(/ ?sec(ond)?|[ _]per[ _]sec)$", "/s", _folded(text).strip())
    unit = names.token(written)
    if unit.endswith(("_s", "_second")):
        rate = _PER_SECOND.fullmatch(written)
        if not rate or rate[1] in METRIC_WORDS or rate[1] in NANOSECONDS:
            return None
    elif unit != written:
        return None
    unit = _SPELLINGS.get(unit, unit)
    return unit if direction(unit) else None


def checked_unit(text: str) -> str:
    if unit := unit_named(text):
        return unit
    raise RecordError(f"“{text[:50]}” is not a unit of time, memory or throughput, such as ms, MB or GB/s")


def metric_of(unit: str) -> str:
    if unit in NANOSECONDS or unit == "cycles":
        return "latency"
    return "memory" if direction(unit) == 1 else "throughput"


def words_of(title: str) -> list[str]:
    """In lower case. A rate, such as “gb/s”, is one word."""
    # “Time/s” is a time in seconds, and not a rate.
    apart = re.sub(rf"({'|'.join(METRIC_WORDS)})/", r"\1 ", _folded(title))
    return _WORD.findall(apart)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("\N{GREEK SMALL LETTER MU}", "u")
