"""The first release, from git's history, and an index that it has filled."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.installing import uv
from tests.servers import ROOT, Index
from tests.upgrades.schemas import schema_of

RELEASE = "de5565d"


@dataclass
class Released:
    index: Index
    # As fill_release.py wrote them.
    facts: dict
    schema: list[str]


@pytest.fixture(scope="session")
def release_code(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"The release {RELEASE} is not in this checkout's history")
    folder = tmp_path_factory.mktemp("code") / "release"
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return folder


@pytest.fixture(scope="session")
def release_python(release_code):
    """The release runs on the libraries that it pinned, so that it is their tables and tokens that are upgraded."""
    python = release_code / ".venv/bin/python"
    uv("venv", "--python", sys.executable, release_code / ".venv")
    libraries = ["--requirements", release_code / "pyproject.toml", "--constraints", release_code / "requirements.txt"]
    uv("pip", "install", "--python", python, *libraries)
    return python


@pytest.fixture(scope="session")
def released(release_code, release_python, tmp_path_factory):
    """Its index has been left by the release. Commands on it run today's code."""
    with Index(tmp_path_factory.mktemp("released")) as index:
        script = f"import runpy; runpy.run_path({str(Path(__file__).with_name('fill_release.py'))!r})"
        command = [release_python, release_code / "manage.py", "shell", "--verbosity", "0", "--command", script]
        done = subprocess.run(command, env=index.env, cwd=index.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        yield Released(index, json.loads((index.folder / "facts.json").read_text()), schema_of(index))
