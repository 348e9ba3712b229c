"""The kit as a distribution of its own."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from kernelindex.checks import kit_installed_once
from kernelindex_kit.records.bundle import parse_bundle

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


def test_the_site_declares_all_that_its_copy_of_the_kit_needs():
    site, kit = project_in(ROOT), project_in(ROOT / "kit")
    needed = kit["dependencies"] + kit["optional-dependencies"]["runner"]
    declared = site["dependencies"] + site["optional-dependencies"]["runner"]
    assert set(needed) <= set(declared)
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
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)

    def run(self, program, *arguments):
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        command = [self.folder / "venv/bin" / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def describe(self):
        return json.loads(self.run("python", "-c", DESCRIBE_ENVIRONMENT))


@pytest.fixture(scope="module")
def users_environment(tmp_path_factory):
    """What a kernel's author has already. pip, unlike uv, honours the machine's own choice of PyTorch build."""
    environment = Environment(tmp_path_factory.mktemp("user"))
    environment.run("pip", "install", "--no-compile", "torch==2.13.0", "ninja")
    return environment


def built_wheel(folder):
    subprocess.run([sys.executable, "-m", "uv", "build", "--quiet", "--out-dir", folder, ROOT / "kit"], check=True)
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
