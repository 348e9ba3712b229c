"""What lets templates be indented and split into partials without making pages heavier or slower."""

import re
from collections.abc import Hashable
from functools import lru_cache

from django.template import Origin
from django.template.loader import render_to_string
from django.template.loaders import filesystem
from django.utils.safestring import SafeString, mark_safe

_VERBATIM_OR_INDENTATION = re.compile(
    r"(?P<verbatim><(?P<tag>pre|textarea)\b.*?</(?P=tag)>)|^[ ]+",
    re.DOTALL | re.MULTILINE,
)


class UnindentingLoader(filesystem.Loader):
    """Drops the indentation of an HTML template when it is loaded.

    Line breaks stay, so words stay apart and errors give the right line. So does all that is inside a `<pre>` or a
    `<textarea>`, where a browser shows spaces.
    """

    def get_contents(self, origin: Origin) -> str:
        contents: str = super().get_contents(origin)
        if not origin.name.endswith(".html"):
            return contents
        return _VERBATIM_OR_INDENTATION.sub(r"\g<verbatim>", contents)


@lru_cache(maxsize=1024)
def render_cached(template_name: str, /, **values: Hashable) -> SafeString:
    """A small template that is often drawn with the same values, such as a badge. Each process keeps the result.

    The template sees `values` alone, and not the request. They must be plain values that never change: text, numbers,
    or tuples of those, and not model instances. No whitespace is left around the result, so it can go in a sentence.
    """
    return mark_safe(render_to_string(template_name, values).strip())
