"""Source code as HTML."""

from functools import lru_cache
from pathlib import PurePosixPath

import pygments
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

# Pygments reads about 200 KB a second, so a longer text is shown plain.
LONGEST_HIGHLIGHTED = 40_000
_LEXERS = {".py": "python", ".json": "json", ".cu": "cuda", ".cuh": "cuda", ".cpp": "cpp", ".h": "cpp", ".hip": "cpp"}
_FORMATTER = HtmlFormatter(nowrap=True)


def highlighted(text: str, file_name: str) -> SafeString:
    """What goes inside a `<pre><code>`. Its text is the file's, to the character, so a copy has the same digest."""
    lexer = _LEXERS.get(PurePosixPath(file_name).suffix.lower())
    can_highlight = lexer is not None and len(text) <= LONGEST_HIGHLIGHTED
    html = _highlighted(text, lexer) if can_highlight else escape(text)
    # A browser drops a carriage return that is written as itself.
    return mark_safe(html.replace("\r", "&#13;"))


@lru_cache(maxsize=64)
def _highlighted(text: str, lexer: str) -> str:
    # `pygments.highlight` would change the line ends. A lexer needs the last line to have one.
    positioned = get_lexer_by_name(lexer).get_tokens_unprocessed(f"{text}\n")
    tokens = [(kind, value) for _position, kind, value in positioned]
    html = pygments.format(tokens, _FORMATTER)
    return html.removesuffix("\n")
