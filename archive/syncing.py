"""Downloading a public source and ingesting it. Nothing is published until the download is whole and checked."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple, TypedDict

import httpx
import orjson
from pydantic import Field, StringConstraints, TypeAdapter

from archive.ingesting import Ingested, ingest
from kernelindex_kit.importers import catalog, kernelbench_baseline
from kernelindex_kit.importers.kernelbench_checkout import REPOSITORY
from kernelindex_kit.importers.paths import read_path
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.validation import validate

MOST_POINTER_BYTES = 2**16
MOST_EXPORT_BYTES = 2**32
CLONE_SECONDS = 900


class Pointer(TypedDict):
    """Where the latest export is."""

    url: str
    sha256: Annotated[str, StringConstraints(pattern="^(sha256:)?[0-9a-fA-F]{64}$")]
    sizeBytes: Annotated[int, Field(gt=0, le=MOST_EXPORT_BYTES)]


def _download_pointer(address: str) -> Pointer:
    content = b"".join(_get(address, MOST_POINTER_BYTES))
    try:
        document = orjson.loads(content)
    except orjson.JSONDecodeError:
        raise RecordError(f"{address} is not JSON with url, sha256 and sizeBytes") from None
    return validate(TypeAdapter(Pointer), document)


def _download_export(address: str, folder: Path) -> Path:
    pointer = _download_pointer(address)
    url = str(httpx.URL(address).join(pointer["url"]))
    path = folder / "catalog.jsonl"
    digest = hashlib.sha256()
    with path.open("wb") as file:
        for piece in _get(url, pointer["sizeBytes"]):
            digest.update(piece)
            file.write(piece)
    size = path.stat().st_size
    if size < pointer["sizeBytes"]:
        raise RecordError(f"the download ended after {size:,} of {pointer['sizeBytes']:,} bytes")
    stated_digest = pointer["sha256"].removeprefix("sha256:").lower()
    if digest.hexdigest() != stated_digest:
        raise RecordError(f"the download's SHA-256 is {digest.hexdigest()}, not {stated_digest}")
    return path


def _get(url: str, most_bytes: int) -> Iterator[bytes]:
    with httpx.stream("GET", url, headers={"Accept-Encoding": "identity"}, follow_redirects=True, timeout=30) as reply:
        if not reply.is_success:
            raise RecordError(f"{url} answered {reply.status_code} {reply.reason_phrase}")
        for piece in reply.iter_raw():
            if reply.num_bytes_downloaded > most_bytes:
                raise RecordError(f"{url} is longer than the {most_bytes:,} bytes expected")
            yield piece


def _clone(address: str, folder: Path) -> Path:
    """With its whole history, which says what changed after it was timed. Links become plain files."""
    done = subprocess.run(
        ["git", "clone", "--quiet", "--config", "core.symlinks=false", "--", address, folder / "KernelBench"],
        env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
        capture_output=True,
        text=True,
        timeout=CLONE_SECONDS,
    )
    if done.returncode:
        raise RecordError(f"git could not clone it: {done.stderr.strip()}")
    return folder / "KernelBench"


class Upstream(NamedTuple):
    address: str
    fetch: Callable[[str, Path], Path]
    format: str


UPSTREAMS = {
    "kernelindex": Upstream(
        "https://raw.githubusercontent.com/SamMausberg/KernelIndex/HEAD/registry/exports/latest.json",
        _download_export,
        catalog.FORMAT,
    ),
    "kernelbench": Upstream(REPOSITORY, _clone, kernelbench_baseline.FORMAT),
}


def sync(*, source: str) -> Ingested:
    """`source` is a name in `UPSTREAMS`, or `name=address` to fetch it from elsewhere."""
    name, _, address = source.partition("=")
    try:
        upstream = UPSTREAMS.get(name.lower())
        if not upstream:
            raise RecordError(f"is not a source: choose {' or '.join(UPSTREAMS)}")
        with tempfile.TemporaryDirectory() as folder:
            download = upstream.fetch(address or upstream.address, Path(folder))
            for reading in read_path(download, Options()):
                if reading.format == upstream.format:
                    return ingest(reading=replace(reading, name=name))
        raise RecordError(f"the download holds no {upstream.format}")
    except RecordError as error:
        return Ingested(name, problems=error.problems)
    except (httpx.HTTPError, httpx.InvalidURL, OSError, subprocess.TimeoutExpired) as error:
        return Ingested(name, problems=(Problem(f"the download failed: {error}"),))
