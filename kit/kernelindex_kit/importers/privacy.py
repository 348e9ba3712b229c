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
    """A long log keeps its end, where the error is, less the word that was cut."""
    if len(text) > _LONGEST_LOG:
        text = "…\n" + text[-_LONGEST_LOG:].split(maxsplit=1)[-1] if text[-_LONGEST_LOG:].strip() else ""
    text = without_homes(text.replace("\0", ""))
    return File.of("logs", "log.txt", "text/plain", text) if text.strip() else None
