"""The kit as a distribution of its own."""

import json
import os
import subprocess
import sys
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

from kernelindex.checks import kit_installed_once
from kernelindex_kit.records.bundle import parse_bundle
from tests.installing import uv

ROOT = Path(__file__).parents[2]
DESCRIBE_ENVIRONMENT = """
import json
from importlib.metadata import distributions, packages_distributions

import ninja

owners = packages_distributions()
print(json.dumps({
    "versions": {distribution.name.lower(): distribution.version for distribution in distributions()},
    "names_of_the_kit": [name for name in owners if "kernelindex-kit" in owners[name]],
    "ninja": {"owners": owners["ninja"], "programs": ninja.BIN_DIR},
}))
"""


def project_in(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def requirements_of(project):
    lines = project["dependencies"] + project["optional-dependencies"]["runner"]
    return {requirement.name: requirement for requirement in map(Requirement, lines)}


def oldest_allowed(requirement):
    floors = [Version(clause.version) for clause in requirement.specifier if clause.operator == ">="]
    return max(floors, default=Version("0"))


def test_the_site_declares_all_that_its_copy_of_the_kit_needs():
    site, kit = project_in(ROOT), project_in(ROOT / "kit")
    declared = requirements_of(site)
    for name, needed in requirements_of(kit).items():
        assert needed.extras <= declared[name].extras
        assert oldest_allowed(needed) <= oldest_allowed(declared[name]), name
    assert kit["scripts"].items() <= site["scripts"].items()
    assert kit["version"] == site["version"]


def test_the_site_warns_of_a_second_copy_of_the_kit(tmp_path, monkeypatch):
    assert kit_installed_once() == []
    (tmp_path / "kernelindex_kit-0.1.0.dist-info").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    (warning,) = kit_installed_once()
    assert "pip uninstall kernelindex-kit" in warning.hint


class Environment:
    """A virtual environment that cannot see the checkout."""

    def __init__(self, folder):
        self.folder = folder
        uv("venv", "--seed", "--python", sys.executable, folder / "venv")

    def run(self, program, *arguments):
        left_out = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
        variables = {name: value for name, value in os.environ.items() if name not in left_out}
        command = [self.folder / "venv/bin" / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def describe(self):
        return json.loads(self.run("python", "-c", DESCRIBE_ENVIRONMENT))


@pytest.fixture(scope="module")
def users_environment(tmp_path_factory):
    """What a kernel's author has already. Its PyTorch is the one installed here, which uv has in its cache."""
    environment = Environment(tmp_path_factory.mktemp("user"))
    torch = f"torch=={Version(version('torch')).public}"
    uv("pip", "install", "--python", environment.folder / "venv", torch, "ninja")
    # This writes its bytecode. The sandbox is read-only, so each process there would otherwise compile it again.
    environment.run("python", "-c", "import torch")
    return environment


def built_wheel(folder):
    uv("build", "--python", sys.executable, "--out-dir", folder, ROOT / "kit")
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}#subdirectory=kit"


@pytest.mark.installs
@pytest.mark.harness
@pytest.mark.parametrize("origin", [built_wheel, pytest.param(git_url, marks=pytest.mark.git)])
def test_the_kit_installs_beside_pytorch_and_ninja_and_measures_an_example(users_environment, tmp_path, origin):
    users_environment.run("pip", "uninstall", "--yes", "kernelindex-kit")
    before = users_environment.describe()

    users_environment.run("pip", "install", "--no-compile", origin(tmp_path))

    after = users_environment.describe()
    assert after["names_of_the_kit"] == ["kernelindex_kit"]
    assert [name for name in after["versions"] if "django" in name] == []
    assert before["versions"].items() <= after["versions"].items()
    assert after["ninja"] == before["ninja"]
    assert users_environment.run("ninja", "--version").startswith("1.")

    out = tmp_path / "softmax.bundle.json"
    example = ROOT / "examples/softmax.py"
    users_environment.run("kernelindex-runner", "measure", example, "--device", "cpu", "--threads", "1", "--out", out)
    run = parse_bundle(json.loads(out.read_text())).run.spec
    assert run["status"] == "passed"
    assert run["timing"]["latencyNs"]["mean"] > 0
