"""The runner's signing key, which never leaves its machine."""

import os
from argparse import ArgumentParser
from pathlib import Path

import platformdirs
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from kernelindex_kit.harness import RunnerTrouble


def usual_key_file() -> Path:
    return platformdirs.user_config_path("kernelindex") / "runner.key"


def add_key_option(parser: ArgumentParser) -> None:
    default = os.environ.get("KERNELINDEX_RUNNER_KEY") or usual_key_file()
    parser.add_argument("--key", type=Path, default=default, help="the private key's file (default: %(default)s)")


def make_key(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:  # noqa: PTH123
        print(Ed25519PrivateKey.generate().private_bytes_raw().hex(), file=file)


def load_key(path: Path) -> Ed25519PrivateKey:
    if not path.exists():
        raise RunnerTrouble(f"There is no key at {path}. `kernelindex-runner join` or `doctor` makes one.")
    if path.stat().st_mode & 0o007:
        raise RunnerTrouble(f"Every user can reach the key. Run: chmod 600 {path}")
    try:
        return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(path.read_text()))
    except ValueError:
        raise RunnerTrouble(f"{path} is not a runner's key, which is 64 hex digits.") from None
