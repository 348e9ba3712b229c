"""Cloning a public repository."""

import os
import subprocess
from pathlib import Path

from kernelindex_kit.records.errors import RecordError

CLONE_SECONDS = 900


def clone(address: str, target: Path) -> Path:
    """With its whole history. Links become plain files."""
    done = subprocess.run(
        ["git", "clone", "--quiet", "--config", "core.symlinks=false", "--", address, target],
        env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
        capture_output=True,
        text=True,
        timeout=CLONE_SECONDS,
    )
    if done.returncode:
        raise RecordError(f"git could not clone it: {done.stderr.strip()}")
    return target
