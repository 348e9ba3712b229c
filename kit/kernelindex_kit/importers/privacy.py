"""Keeping people's home directories out of what is published."""

import re

from kernelindex_kit.records.artifact import File

_LONGEST_LOG = 2**16
_HOME = re.compile(
    r"""
    (?:/[\w.-]{1,40}){0,4} /(?:home\w{0,8}|users?)/ [^/\s"'`:,)]+
    | (?<![\w.-]) /root\b
    | [a-z]:[\\/]{1,2}users[\\/]{1,2} (?:[^\\/\n"']{1,40}(?=[\\/]) | [^\\/\s"']+)
    """,
    re.VERBOSE | re.IGNORECASE,
)


def without_homes(text: str) -> str:
    return _HOME.sub("~", text)


def log_file(text: str) -> File | None:
    """None for a log that is blank."""
    text = without_homes(_shortened(text).replace("\0", ""))
    if not text.strip():
        return None
    return File.of("logs", "log.txt", "text/plain", text)


def _shortened(log: str) -> str:
    """A long log keeps its end, where the error is."""
    if len(log) <= _LONGEST_LOG:
        return log
    end = log[-_LONGEST_LOG:]
    if not end.strip():
        return ""
    # The first word may be what is left of a home directory, which would no longer be recognised.
    after_first_word = end.split(maxsplit=1)[-1]
    return f"…\n{after_first_word}"
