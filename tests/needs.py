"""A pytest plugin that sorts the tests by what they need. Their markers are described in pyproject.toml.

`python -m tests.needs` says what to install before the whole suite can run.
"""

import os
import shutil
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

from kernelindex_kit.harness import sandbox_problem

# These tests import PyTorch as they are collected.
HARNESS_TESTS = Path(__file__).parent / "kit/harness"

# A test with none of these markers is quick: it needs only Python, and `make test` runs it.
NEEDS = ("browser", "exhaustive", "git", "gpu", "harness", "installs", "real_data", "redis", "server", "shell", "timed")
MARKER_OF_FIXTURE = {
    "browser": "browser",
    "index": "server",
    "migrated_template": "server",
    "release_code": "git",
    "release_python": "installs",
    "shared": "real_data",
}
# The headless shell draws the same pages in under half the time.
CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


def pytest_addoption(parser):
    parser.addoption(
        "--only",
        choices=["quick", "slow", "database"],
        help="quick: the tests that need only Python. slow: all others. database: those that DATABASE_URL affects.",
    )


def pytest_ignore_collect(collection_path, config):
    if collection_path == HARNESS_TESTS and config.getoption("only") in ("quick", "database"):
        return True
    return None


def pytest_itemcollected(item):
    """Adds the markers that a test's fixtures and folder imply."""
    for fixture, marker in MARKER_OF_FIXTURE.items():
        if fixture in item.fixturenames:
            item.add_marker(marker)
    if item.path.is_relative_to(HARNESS_TESTS):
        item.add_marker("harness")


def pytest_collection_modifyitems(config, items):
    only = config.getoption("only")
    if only is None:
        return
    is_wanted = {"quick": _is_quick, "slow": _is_slow, "database": _uses_database}[only]
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    # On a GPU host the harness says for itself what it lacks.
    if item.get_closest_marker("gpu"):
        return
    missing = [advice for need in _needs_of(item) for advice in _missing_for(need)]
    if missing:
        pytest.skip(" ".join(missing))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome = "failed"
        report.longrepr = f"Only GPU tests may be skipped in CI: {report.longrepr}"
    return report


def _needs_of(item):
    return [need for need in NEEDS if item.get_closest_marker(need)]


def _is_slow(item):
    return bool(_needs_of(item))


def _is_quick(item):
    return not _needs_of(item)


def _uses_database(item):
    # What a browser adds to a test is the same on any database.
    if item.get_closest_marker("one_setup") or item.get_closest_marker("browser"):
        return False
    if item.get_closest_marker("django_db") or item.get_closest_marker("server"):
        return True
    # pytest-django adds the database to a live server's tests only as they start.
    return "django_db_setup" in item.fixturenames or "live_server" in item.fixturenames


def chromium_on_path():
    """Where there is none, Playwright uses the one that it has downloaded."""
    for program in CHROMIUMS:
        if path := shutil.which(program):
            return path
    return None


def _playwright_has_chromium():
    # Importing it would slow down every run of the quick tests.
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return Path(playwright.chromium.executable_path).exists()


def _packages_for(need):
    """The programs that a need calls for, each with the Debian package that has it."""
    packages = {}
    if need in ("git", "installs"):
        packages["git"] = "git"
    if need == "harness":
        packages["bwrap"] = "bubblewrap"
        packages["g++"] = "g++"
    if need == "redis":
        packages["redis-server"] = "redis-server"
        packages["openssl"] = "openssl"
    if need == "shell":
        packages["bash"] = "bash"
        packages["curl"] = "curl"
        packages["jq"] = "jq"
    if need == "server" and os.environ.get("REDIS_URL"):
        packages["redis-server"] = "redis-server"
    if need == "server" and os.environ.get("DATABASE_URL"):
        packages["pg_dump"] = "postgresql-client"
    return packages


@cache
def _missing_for(need):
    """One line of advice for each thing that this machine lacks."""
    missing = []
    for program, package in _packages_for(need).items():
        if not shutil.which(program):
            missing.append(f"{program} is missing. On Debian: apt-get install {package}")
    if need == "harness" and not find_spec("torch"):
        missing.append("PyTorch is missing. Run: make install")
    if need == "harness" and shutil.which("bwrap") and (problem := sandbox_problem()):
        missing.append(f"{problem} It needs unprivileged user namespaces, which a container may forbid.")
    if need == "browser" and not (chromium_on_path() or _playwright_has_chromium()):
        missing.append(
            "Chromium is missing. On Debian: apt-get install chromium-headless-shell."
            " Elsewhere: .venv/bin/playwright install chromium"
        )
    return missing


def main():
    missing = sorted({advice for need in NEEDS for advice in _missing_for(need)})
    if missing:
        print(*missing, sep="\n", file=sys.stderr)
        sys.exit("To run the other tests and skip those that need these: .venv/bin/pytest")


if __name__ == "__main__":
    main()
