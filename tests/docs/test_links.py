"""Every link into the manual, and every file and function that the manual names, exists."""

import re
from functools import cache
from urllib.parse import urlsplit

import pytest

from catalog.manual import CONTENTS, chapters, read_chapter
from tests.docs.pages import DOCS, MARKDOWN_FILES, ROOT, code_blocks_in, inline_tokens_of, links_in, packages

each_markdown_file = pytest.mark.parametrize("path", MARKDOWN_FILES, ids=lambda path: str(path.relative_to(ROOT)))

# Each finds the name of a page of the manual and its anchor, if it has one.
LINKS_IN_CODE = (
    r"""\{% url ["']docs_page["'] ["']([\w-]+)["'] %\}(?:#([\w-]+))?""",
    r"""url_for\("docs_page", "([\w-]+)"(?:, fragment="([\w-]+)")?""",
    r"\bdocs/([\w-]+)\.md(?:#([\w-]+))?",
    r"""["']/docs/([\w-]+)(?:#([\w-]+))?""",
)
# A capital or an underscore tells a name from an ordinary word.
NAME_IN_CODE = re.compile(r"\w*[A-Z_]\w*")
# The names under /docs/ of every release so far. People have linked to them.
RELEASED_PAGES = """
    accounts api architecture catalog community data formats gpu-check harness moderating operating ranking records
    reruns runners search speed submitting
"""


@cache
def anchors_of(path):
    html = read_chapter(path.stem, path.read_text("utf-8")).html
    return re.findall(r'<h\d id="([^"]*)"', html)


def leads_somewhere(target, anchor):
    return target.exists() and (not anchor or anchor in anchors_of(target))


def code_files():
    for package in [*packages(), ROOT / "kit/kernelindex_kit"]:
        if package.name != "tests":
            yield from package.rglob("*.py")
    yield from (path for path in (ROOT / "templates").rglob("*") if path.is_file())
    yield ROOT / "compose.yaml"


@cache
def words_of_the_code():
    """In the names and the text of its files, with those of the tests and the build."""
    files = [*code_files(), *(ROOT / "tests").rglob("*.py"), ROOT / "Makefile", ROOT / "pyproject.toml"]
    return {word for path in files for word in re.findall(r"\w+", f"{path.name} {path.read_text('utf-8')}")}


@each_markdown_file
def test_links_between_files_resolve(path):
    broken = []
    for written in links_in(path):
        link = urlsplit(written)
        if link.scheme or link.path.startswith("/"):
            continue
        target = path.parent / link.path if link.path else path
        if not leads_somewhere(target, link.fragment):
            broken.append(written)
    assert broken == []


@each_markdown_file
def test_no_two_headings_of_a_file_share_an_anchor(path):
    anchors = anchors_of(path)
    assert sorted(anchors) == sorted(set(anchors))


@each_markdown_file
def test_the_files_that_it_names_exist(path):
    """Only a path that starts with one of the repository's folders is taken for a file of the repository."""
    folders = {package.name for package in packages()} | {"docs", "examples", "kit", "templates"}
    spans = {token.content for token in inline_tokens_of(path) if token.type == "code_inline"}
    named = {span for span in spans if re.fullmatch(r"\w+/[\w./-]*", span) and span.split("/")[0] in folders}
    added_by_a_guide = {block.path for block in code_blocks_in(path)}
    missing = [name for name in named - added_by_a_guide if not (ROOT / name).exists()]
    assert missing == []


@pytest.mark.parametrize("page", CONTENTS["Developing"])
def test_the_functions_classes_and_constants_that_developers_are_told_of_exist(page):
    path = DOCS / f"{page}.md"
    spans = [token.content for token in inline_tokens_of(path) if token.type == "code_inline"]
    named = {word for span in spans for word in NAME_IN_CODE.findall(span)}
    in_its_examples = {word for block in code_blocks_in(path) for word in re.findall(r"\w+", block.label + block.text)}
    assert named - in_its_examples - words_of_the_code() == set()


def test_links_from_templates_and_code_resolve():
    links = set()
    for path in code_files():
        text = path.read_text("utf-8")
        for pattern in LINKS_IN_CODE:
            links.update(re.findall(pattern, text))
    assert ("catalog", "physical-sense") in links
    assert [(name, anchor) for name, anchor in links if not leads_somewhere(DOCS / f"{name}.md", anchor)] == []


def test_links_from_the_manual_to_the_site_resolve(client, db):
    addresses = {link for path in MARKDOWN_FILES for link in links_in(path) if link.startswith("/")}
    assert addresses
    assert [address for address in addresses if client.get(address).status_code != 200] == []


def test_the_manual_has_every_file_of_docs():
    assert sorted(chapters()) == sorted(path.stem for path in DOCS.glob("*.md"))


def test_the_readme_lists_the_manual_in_its_order():
    listed = re.findall(r"^\| \[(.+?)\]\(docs/([\w-]+)\.md\)", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    assert listed == [(chapter.title, chapter.name) for chapter in chapters().values()]


def test_the_released_addresses_still_open(client, db):
    statuses = {client.get(f"/docs/{name}").status_code for name in RELEASED_PAGES.split()}
    assert statuses == {200}
