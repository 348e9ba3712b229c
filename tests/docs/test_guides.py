"""The developers' guides work when they are followed in a copy of the code.

A block that is marked with a language and a path is a new file. One that is marked `diff` and a path edits that file.
"""

import shutil

import pytest

from tests.docs.pages import DOCS, ROOT, code_blocks_in, packages
from tests.docs.terminal import Terminal, check_output
from tests.servers import embedded_environ

GUIDES = ["add-an-importer", "add-a-page"]
each_guide = pytest.mark.parametrize("guide", GUIDES)


def edited(text, diff):
    lines = diff.splitlines(keepends=True)
    before = "".join(line[1:] or "\n" for line in lines if not line.startswith("+"))
    after = "".join(line[1:] or "\n" for line in lines if not line.startswith("-"))
    assert text.count(before) == 1, f"The file must have these lines exactly once:\n{before}"
    return text.replace(before, after)


def copy_of_the_code(folder):
    for source in [*packages(), ROOT / "kit", ROOT / "templates", DOCS]:
        shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("manage.py", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    return folder


@each_guide
def test_the_edits_fit_the_code(guide):
    """This much is quick, and catches most changes that leave a guide behind."""
    edits = [block for block in code_blocks_in(DOCS / f"{guide}.md") if block.language == "diff"]
    assert edits
    texts = {edit.path: (ROOT / edit.path).read_text("utf-8") for edit in edits}
    for edit in edits:
        texts[edit.path] = edited(texts[edit.path], edit.text)


@each_guide
@pytest.mark.shell
@pytest.mark.one_setup
def test_following_the_guide_prints_what_it_shows(guide, tmp_path):
    checkout = copy_of_the_code(tmp_path)
    terminal = Terminal(checkout, checkout, embedded_environ())
    for block in code_blocks_in(DOCS / f"{guide}.md"):
        if block.label == "sh":
            (printed,) = terminal.run([block.text])
            check_output(block, printed)
        elif block.language == "diff":
            file = checkout / block.path
            file.write_text(edited(file.read_text("utf-8"), block.text), "utf-8")
        elif block.path:
            (checkout / block.path).write_text(block.text, "utf-8")
