"""The commands of the task pages, run as a reader runs them, print what the pages show.

A block marked `sh` is run, and a block marked `text` that follows it is its output. A block marked `sh untested` is
left out, since it installs something, needs another machine, or waits for a person or a runner.
"""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from itertools import zip_longest

import pytest

from tests.docs.pages import DOCS, ROOT, code_blocks_in
from tests.servers import Index

pytestmark = [pytest.mark.server, pytest.mark.shell, pytest.mark.one_setup]

PAGES = ["tour", "find-a-kernel", "cite-a-run", "post-a-reproduction", "submit-results", "run-an-index"]
SHOWN_URL = "http://127.0.0.1:8000"
SHOWN_TOKEN = "ki_…"
END_OF_STEP = "--- end of step ---"
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
MAKE_TOKEN = """
from accounts.models import Scope, User
from accounts.tokens import create_token
print(create_token(user=User.objects.get(), name="docs", scopes=Scope.values))
"""


@dataclass
class Step:
    commands: str
    output: str


class Reader:
    """Someone with a terminal, beside a new embedded index."""

    def __init__(self, index):
        self.index = index
        self.token = index.shell(MAKE_TOKEN)
        programs = index.folder / ".venv/bin"
        programs.mkdir(parents=True)
        (programs / "activate").touch()
        command = programs / "kernelindex"
        command.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(ROOT / "manage.py")])} "$@"\n')
        command.chmod(0o755)
        self.environment = index.env | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}

    def follow(self, steps):
        """Runs the steps in one shell, and gives what each printed."""
        script = "".join(f"{step.commands}echo '{END_OF_STEP}'\n" for step in steps)
        script = script.replace(SHOWN_URL, self.index.url).replace(SHOWN_TOKEN, self.token)
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=self.index.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=True,
        )
        printed = done.stdout.replace(self.index.url, SHOWN_URL)
        return printed.split(f"{END_OF_STEP}\n")[:-1]


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    embedded = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
    with Index(tmp_path_factory.mktemp("reader"), environ=embedded) as index:
        yield Reader(index.start())


def steps_of(page):
    blocks = code_blocks_in(DOCS / f"{page}.md")
    steps = []
    for block, following in zip_longest(blocks, blocks[1:]):
        if block.label == "sh":
            has_output = following and following.label == "text"
            steps.append(Step(block.text, following.text if has_output else ""))
    return steps


def is_as_shown(printed, shown):
    """An ellipsis stands for any text, and an id for any other id."""
    pieces = UUID.sub("ID", shown).strip().split("…")
    pattern = ".*".join(re.escape(piece) for piece in pieces)
    return bool(re.fullmatch(pattern, UUID.sub("ID", printed).strip(), re.DOTALL))


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_print_what_the_page_shows(reader, page):
    steps = steps_of(page)
    assert steps
    for step, printed in zip(steps, reader.follow(steps), strict=True):
        assert is_as_shown(printed, step.output), f"{step.commands}\nprinted:\n{printed}\nshown:\n{step.output}"
