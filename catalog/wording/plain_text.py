"""Escaping people's text for the formats that no template escapes: feeds and CSV."""

import re

_NOT_FOR_ONE_LINE = re.compile(r"[\x00-\x1f\x7f\ufffe\uffff]+")


def one_line(text: str) -> str:
    """With no line break, nor any character that XML cannot hold."""
    return _NOT_FOR_ONE_LINE.sub(" ", text)


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from taking the cell for a formula."""
    line = one_line(text)
    looks_like_formula = line.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{line}" if looks_like_formula else line
