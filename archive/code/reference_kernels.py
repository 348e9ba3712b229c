"""GPU MODE's tasks, from its repository. Its history also holds the few submissions that were its own examples."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from archive.cloning import clone
from archive.code.keeping import Fetched
from archive.code.missing import MissingFile, missing_files, operations_to_reference, take_missing
from kernelindex_kit.importers.gpumode_checkout import REPOSITORY, task_path_of, task_reference
from kernelindex_kit.policy.code_terms import GPU_MODE_TASKS, provenance_under
from kernelindex_kit.policy.sources import GPU_MODE
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.errors import RecordError

MOST_FILE_BYTES = 2**22


def fetch_reference_kernels(address: str, done: Fetched, *, replace: bool) -> None:
    operations = operations_to_reference(GPU_MODE, replace=replace)
    missing = missing_files(GPU_MODE)
    if not (operations or missing):
        return
    with tempfile.TemporaryDirectory() as folder:
        checkout = clone(address, Path(folder) / "reference-kernels")
        commit = _git(checkout, "rev-parse", "HEAD").decode().strip()
        for operation in operations:
            path = task_path_of(operation.manifest.metadata)
            if not path:
                done.refuse(operation.slug, "its record names no task in the repository")
                continue
            try:
                reference = task_reference(path, partial(_committed_text, checkout, commit))
            except RecordError as error:
                done.refuse(path, error)
            else:
                provenance = provenance_under(GPU_MODE_TASKS, f"{REPOSITORY}/blob/{commit}/{path}")
                done.attach(operation.pk, "reference", reference, provenance)
        if missing:
            done.keep_sources(list(_found_in_history(checkout, missing)))


def _committed_text(checkout: Path, commit: str, path: str) -> str:
    """It is read from git, so no path can lead out of the repository."""
    try:
        size = int(_git(checkout, "cat-file", "-s", f"{commit}:{path}"))
    except RecordError:
        raise RecordError("is not in the repository") from None
    if size > MOST_FILE_BYTES:
        raise RecordError(f"is longer than {MOST_FILE_BYTES:,} bytes")
    try:
        return _git(checkout, "cat-file", "blob", f"{commit}:{path}").decode()
    except UnicodeDecodeError:
        raise RecordError("is not UTF-8 text") from None


def _found_in_history(checkout: Path, missing: dict[str, MissingFile]) -> Iterator[File]:
    provenance = provenance_under(GPU_MODE_TASKS, REPOSITORY)
    for content in _every_version_of_every_file(checkout):
        yield from take_missing(content.decode(errors="replace"), missing, provenance)


def _every_version_of_every_file(checkout: Path) -> Iterator[bytes]:
    listing = ["git", "cat-file", "--batch-all-objects", "--batch"]
    with subprocess.Popen(listing, cwd=checkout, stdout=subprocess.PIPE) as git:
        assert git.stdout
        for header in git.stdout:
            _, kind, size = header.split()
            # Each object is followed by a newline.
            content = git.stdout.read(int(size) + 1)[:-1]
            if kind == b"blob" and len(content) <= MOST_FILE_BYTES:
                yield content


def _git(checkout: Path, *arguments: str) -> bytes:
    done = subprocess.run(["git", *arguments], cwd=checkout, capture_output=True)
    if done.returncode:
        raise RecordError(f"git cannot read it: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
