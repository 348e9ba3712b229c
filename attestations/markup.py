"""The subset of Markdown that notes take. HTML, images and headings stay text, and links go only to web pages."""

import re
from collections.abc import Sequence
from typing import Any

from django.utils.html import format_html
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from runs.highlighting import highlighted

_RULES = ["autolink", "backticks", "blockquote", "code", "emphasis", "escape", "fence", "link", "list", "newline"]
_SUFFIXES = {"python": "py", "triton": "py", "cuda": "cu", "c++": "cpp"}
# `M*N*K`, `2**20` and `__global__` are what they look like, not emphasis.
_LITERAL = re.compile(r"(?<=\w)\*+(?=[\w(])|(?<=\))\*+(?=[\w(])|__+")


class _WebMarkdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://"))


def _literal(state: StateInline, silent: bool) -> bool:
    """An inline rule that takes `_LITERAL` as plain text. `silent` asks it only to move past a match."""
    match = _LITERAL.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        state.pending += match[0]
    state.pos = match.end()
    return True


def _code_block(_renderer: object, tokens: Sequence[Token], index: int, *_rest: object) -> str:
    language = tokens[index].info.strip().lower()
    suffix = _SUFFIXES.get(language, language)
    code = highlighted(tokens[index].content, f"code.{suffix}")
    return format_html('<pre tabindex="0"><code>{}</code></pre>\n', code)


def _link(renderer: Any, tokens: Sequence[Token], index: int, *rest: object) -> Any:
    tokens[index].attrSet("rel", "nofollow ugc")
    return renderer.renderToken(tokens, index, *rest)


_markdown = _WebMarkdown("zero", {"breaks": True}).enable(_RULES)
_markdown.inline.ruler.before("emphasis", "literal", _literal)
_markdown.add_render_rule("fence", _code_block)
_markdown.add_render_rule("code_block", _code_block)
_markdown.add_render_rule("link_open", _link)


def html_of(body: str) -> str:
    return str(_markdown.render(body))
