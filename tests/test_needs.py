"""`make test-all` says what to install."""

import os
import subprocess
import sys

import pytest

from tests.servers import ROOT


@pytest.mark.browser
def test_each_missing_program_is_named_with_its_package(tmp_path):
    environ = os.environ | {"PATH": str(tmp_path), "PLAYWRIGHT_BROWSERS_PATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-m", "tests.needs"], cwd=ROOT, env=environ, capture_output=True, text=True)
    assert done.returncode == 1
    for package in ("bubblewrap", "chromium-headless-shell", "g++", "git", "jq", "redis-server"):
        assert f"apt-get install {package}" in done.stderr
