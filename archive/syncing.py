"""Downloading from a public source its runs, or the code that its runs lack."""

import hashlib
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple, Protocol, TypedDict

import httpx
import orjson
from pydantic import Field, StringConstraints, TypeAdapter

from archive.cloning import clone
from archive.code.flashinfer import fetch_flashinfer_code
from archive.code.keeping import Fetched, give_terms_to_held_files
from archive.code.kernelbot import fetch_kernelbot_code
from archive.code.missing import missing_files
from archive.code.reference_kernels import fetch_reference_kernels
from archive.ingesting import Ingested, ingest
from kernelindex_kit.importers import catalog, gpumode_checkout, kernelbench_baseline
from kernelindex_kit.importers.kernelbench_checkout import REPOSITORY
from kernelindex_kit.importers.paths import read_path
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.policy.sources import FLASHINFER, GPU_MODE, known_source
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.validation import validate

MOST_POINTER_BYTES = 2**16
MOST_EXPORT_BYTES = 2**32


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


def _clone_kernelbench(address: str, folder: Path) -> Path:
    """Its history says what changed after it was timed."""
    return clone(address, folder / "KernelBench")


class Upstream(NamedTuple):
    """A source of runs."""

    address: str
    fetch: Callable[[str, Path], Path]
    format: str


class FetchCode(Protocol):
    def __call__(self, address: str, done: Fetched, *, replace: bool) -> None: ...


class CodeUpstream(NamedTuple):
    """A place where one source's code is published."""

    address: str
    fetch: FetchCode
    source: str


# In the order of a whole sync: code is fetched only for runs that are held.
UPSTREAMS: dict[str, Upstream | CodeUpstream] = {
    "kernelindex": Upstream(
        "https://raw.githubusercontent.com/SamMausberg/KernelIndex/HEAD/registry/exports/latest.json",
        _download_export,
        catalog.FORMAT,
    ),
    "kernelbench": Upstream(REPOSITORY, _clone_kernelbench, kernelbench_baseline.FORMAT),
    "flashinfer-code": CodeUpstream(known_source(FLASHINFER).url, fetch_flashinfer_code, FLASHINFER),
    "gpumode-tasks": CodeUpstream(gpumode_checkout.REPOSITORY, fetch_reference_kernels, GPU_MODE),
    "gpumode-code": CodeUpstream(known_source(GPU_MODE).url, fetch_kernelbot_code, GPU_MODE),
}
_FAILURES = (RecordError, httpx.HTTPError, httpx.InvalidURL, OSError, subprocess.TimeoutExpired)


def sync(*, source: str, replace_attached: bool = False) -> Ingested | Fetched:
    """`source` is a name in `UPSTREAMS`, or `name=address` to fetch it from elsewhere."""
    name, _, address = source.partition("=")
    upstream = UPSTREAMS.get(name.lower())
    if not upstream:
        return Ingested(name, problems=(Problem(f"is not a source: choose from {', '.join(UPSTREAMS)}"),))
    address = address or upstream.address
    if isinstance(upstream, CodeUpstream):
        return _sync_code(name, address, upstream, replace_attached=replace_attached)
    try:
        return _sync_runs(name, address, upstream)
    except _FAILURES as failure:
        return Ingested(name, problems=_problems_of(failure))


def _sync_runs(name: str, address: str, upstream: Upstream) -> Ingested:
    """Nothing is published until the download is whole and checked."""
    with tempfile.TemporaryDirectory() as folder:
        download = upstream.fetch(address, Path(folder))
        for reading in read_path(download, Options()):
            if reading.format == upstream.format:
                return ingest(reading=replace(reading, name=name))
    raise RecordError(f"the download holds no {upstream.format}")


def _sync_code(name: str, address: str, upstream: CodeUpstream, *, replace_attached: bool) -> Fetched:
    """Each file is stored once it is checked, so a sync that is cut goes on from there the next time."""
    done = Fetched(name)
    give_terms_to_held_files(upstream.source)
    try:
        upstream.fetch(address, done, replace=replace_attached)
    except _FAILURES as failure:
        done.problems = _problems_of(failure)
    done.still_missing = len(missing_files(upstream.source))
    return done


def _problems_of(failure: Exception) -> tuple[Problem, ...]:
    if isinstance(failure, RecordError):
        return failure.problems
    return (Problem(f"the download failed: {failure}"),)
