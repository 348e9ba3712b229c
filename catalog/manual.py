"""The pages under docs/, as HTML."""

import re
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

from backplane.links import url_for

FOLDER: Path = settings.CONTENT_DIR / "docs"
IMAGE_TYPES = {".png", ".svg", ".jpg", ".webp"}

# Each part of the manual, with the names of its files in reading order. README.md lists them in the same order.
CONTENTS = {
    "Tasks": (
        "tour",
        "find-a-kernel",
        "cite-a-run",
        "post-a-reproduction",
        "submit-results",
        "get-a-run-verified",
        "run-an-index",
        "add-a-runner",
    ),
    "Reference": (
        "glossary",
        "ranking",
        "search",
        "catalog",
        "api",
        "records",
        "formats",
        "submitting",
        "community",
        "accounts",
        "reruns",
        "code",
        "harness",
        "solutions",
        "gpu-mode",
        "runners",
        "gpu-check",
        "moderating",
        "data",
        "operating",
    ),
    "Developing": (
        "work-on-the-code",
        "add-an-importer",
        "add-a-page",
        "architecture",
        "speed",
    ),
}


@dataclass(frozen=True, slots=True)
class Chapter:
    name: str
    title: str
    # Its first paragraph, as plain text.
    summary: str
    html: SafeString


@cache
def chapters() -> dict[str, Chapter]:
    """By name, in reading order."""
    by_name = {}
    for names in CONTENTS.values():
        for name in names:
            text = (FOLDER / f"{name}.md").read_text("utf-8")
            by_name[name] = read_chapter(name, text)
    return by_name


def chapters_by_part() -> dict[str, list[Chapter]]:
    return {part: [chapters()[name] for name in names] for part, names in CONTENTS.items()}


def images() -> dict[str, Path]:
    return {path.relative_to(FOLDER).as_posix(): path for path in FOLDER.rglob("*") if path.suffix in IMAGE_TYPES}


def read_chapter(name: str, text: str) -> Chapter:
    markdown = MarkdownIt("js-default")
    tokens = markdown.parse(text)
    title = _first_text(tokens, "h1") or name
    summary = _first_text(tokens, "p")

    _give_headings_ids(tokens)
    _align_columns_by_class(tokens)
    _point_links_at_site(tokens)
    tokens = _make_wide_blocks_scroll(tokens)
    html = markdown.renderer.render(tokens, markdown.options, {})
    return Chapter(name, title, summary, mark_safe(html))


def _plain_text(inline: Token) -> str:
    return "".join(" " if child.type == "softbreak" else child.content for child in inline.children or ())


def _first_text(tokens: list[Token], tag: str) -> str:
    for opening, inline in pairwise(tokens):
        if opening.tag == tag:
            return _plain_text(inline)
    return ""


def _give_headings_ids(tokens: list[Token]) -> None:
    """As GitHub makes them, so that one link works in both places."""
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            words = re.sub(r"[^\w\- ]", "", _plain_text(inline).lower())
            opening.attrSet("id", words.replace(" ", "-"))


def _align_columns_by_class(tokens: list[Token]) -> None:
    """The content security policy forbids the inline style that aligns a column."""
    for token in tokens:
        style = token.attrs.pop("style", None)
        if style == "text-align:right":
            token.attrSet("class", "num")


def _point_links_at_site(tokens: list[Token]) -> None:
    for token in tokens:
        for child in token.children or ():
            if child.type == "link_open":
                _point_at_site(child, "href")
            elif child.type == "image":
                _point_at_site(child, "src")


def _point_at_site(token: Token, attribute: str) -> None:
    """A link to a file of the repository that the site does not serve is left as its text."""
    link = urlsplit(str(token.attrs[attribute]))
    is_file_of_repository = link.path and not link.scheme and not link.path.startswith("/")
    if not is_file_of_repository:
        return
    path = link.path.removeprefix("./")
    is_chapter = re.fullmatch(r"[\w-]+\.md", path)
    if is_chapter or path in images():
        address = url_for("docs_page", path.removesuffix(".md"), fragment=link.fragment)
        token.attrSet(attribute, address)
    else:
        del token.attrs[attribute]


def _make_wide_blocks_scroll(tokens: list[Token]) -> list[Token]:
    """Puts each table and each block of code in an element that a keyboard can focus, and so scroll."""
    wrapped = []
    for token in tokens:
        if token.type == "table_open":
            wrapped += [Token("div_open", "div", 1, attrs={"class": "scroll", "tabindex": "0"}), token]
        elif token.type == "table_close":
            wrapped += [token, Token("div_close", "div", -1)]
        elif token.type == "fence":
            wrapped += _code_block(token)
        else:
            wrapped.append(token)
    return wrapped


def _code_block(fence: Token) -> list[Token]:
    """A block that is marked `text` is a command's output."""
    opening = Token("pre_open", "pre", 1, attrs={"tabindex": "0"})
    if fence.info == "text":
        opening.attrSet("class", "output")
    code = Token("code_inline", "code", 0, content=fence.content)
    return [opening, code, Token("pre_close", "pre", -1)]
