"""Other people's text inside the Markdown that we write."""

import re


def markdown_text(text: str) -> str:
    """One line in which nothing is markup, so that it also fits a table's cell."""
    printable = "".join(character if character.isprintable() else " " for character in text)
    one_line = " ".join(printable.split())
    return re.sub(r"[\\`*_\[\]<>|&~$!]", r"\\\g<0>", one_line)
