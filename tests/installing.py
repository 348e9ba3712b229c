"""Building packages and environments. uv links files from its cache, so a second PyTorch takes no time and no disk."""

import subprocess
import sys


def uv(*arguments):
    done = subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
