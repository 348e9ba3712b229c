"""Keeping a name as text where no template escapes it."""

import re


def one_line(text: str) -> str:
    """With no line break, nor any character that XML cannot hold."""
    return re.sub(r"[\x00-\x1f\x7f\ufffe\uffff]+", " ", text)


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from taking the cell for a formula."""
    line = one_line(text)
    return f"'{line}" if line.lstrip().startswith(("=", "+", "-", "@")) else line


def among(rank: int | None, size: int) -> str:
    """A rank, where there is a contest to have one in."""
    if rank is None:
        return ""
    return f"{rank:,} of {size:,}" if size > 1 else "only entry"
