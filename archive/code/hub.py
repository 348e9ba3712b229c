"""A data set on Hugging Face, or on a mirror that answers as it does."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Never, NotRequired, TypedDict
from urllib.parse import quote, unquote

import httpx
import orjson
from pydantic import StringConstraints, TypeAdapter
from tqdm import tqdm

from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import Size

MOST_SMALL_FILE_BYTES = 2**23
MOST_LISTED_PAGES = 100
_ADDRESS = re.compile(r"(?P<host>https?://.+?)/datasets/(?P<name>[\w.-]+/[\w.-]+)/?")


class _LargeFile(TypedDict):
    # The SHA-256 of its content.
    oid: Annotated[str, StringConstraints(pattern="^[0-9a-f]{64}$")]


class Listed(TypedDict):
    """An entry of the data set's tree."""

    type: str
    path: str
    size: Size
    # Git's id, which changes with its content.
    oid: Annotated[str, StringConstraints(pattern="^[0-9a-f]{40,64}$")]
    lfs: NotRequired[_LargeFile]


_LISTING = TypeAdapter(list[Listed])


class Unavailable(RecordError):
    """One file or folder cannot be had. The rest of the data set may be there."""


class DataSet:
    def __init__(self, address: str) -> None:
        parts = _ADDRESS.fullmatch(address)
        if not parts:
            raise RecordError(f"{address} is not a data set's address, such as https://example.org/datasets/OWNER/NAME")
        self._api = f"{parts['host']}/api/datasets/{parts['name']}"
        self._address = address.removesuffix("/")
        # A compressed reply could not be resumed by its offset, or held to its size.
        self._client = httpx.Client(headers={"Accept-Encoding": "identity"}, follow_redirects=True, timeout=60)

    def close(self) -> None:
        self._client.close()

    def files(self, revision: str, folder: str = "") -> Iterator[Listed]:
        """All that are under the folder, however deep."""
        url = f"{self._api}/tree/{quote(revision, safe='')}/{quote(folder)}".removesuffix("/") + "?recursive=true"
        for _ in range(MOST_LISTED_PAGES):
            content, next_url = self._get(url)
            try:
                entries = validate(_LISTING, orjson.loads(content))
            except orjson.JSONDecodeError, RecordError:
                raise RecordError(f"{url} did not answer with a list of files") from None
            yield from (entry for entry in entries if entry["type"] == "file")
            if not next_url:
                return
            url = next_url
        raise RecordError(f"{self._address} lists over {MOST_LISTED_PAGES} pages of files")

    def read(self, revision: str, path: str) -> bytes:
        """A small file."""
        content, _ = self._get(self._file_url(revision, path))
        return content

    def download(self, revision: str, file: Listed, target: Path) -> None:
        """A large file. If `target` holds its first part, only the rest is fetched."""
        target.touch()
        if target.stat().st_size < file["size"]:
            self._download_rest(self._file_url(revision, file["path"]), target, file["size"])
        if "lfs" in file and _sha256_of(target) != file["lfs"]["oid"]:
            target.unlink()
            raise RecordError(f"{file['path']} does not have the SHA-256 that the data set lists for it")

    def _download_rest(self, url: str, target: Path, size: int) -> None:
        held = target.stat().st_size
        with self._client.stream("GET", url, headers={"Range": f"bytes={held}-"} if held else {}) as reply:
            _require_success(url, reply)
            if reply.status_code != httpx.codes.PARTIAL_CONTENT:
                held = 0
            with _progress_bar(url[-40:], held, size) as progress, target.open("ab" if held else "wb") as file:
                for piece in reply.iter_raw():
                    held += len(piece)
                    if held > size:
                        target.unlink()
                        raise RecordError(f"{url} is longer than the {size:,} bytes that the data set lists")
                    file.write(piece)
                    progress.update(len(piece))
        if held < size:
            raise RecordError(f"{url} ended after {held:,} of {size:,} bytes")

    def _file_url(self, revision: str, path: str) -> str:
        if {"", ".", ".."} & set(path.split("/")):
            raise Unavailable("is not a path inside the data set")
        return f"{self._address}/resolve/{quote(revision, safe='')}/{quote(path)}"

    def _get(self, url: str) -> tuple[bytes, str]:
        """The content, and the address of its next page if it has one."""
        content = bytearray()
        with self._client.stream("GET", url) as reply:
            if reply.status_code == httpx.codes.NOT_FOUND:
                raise Unavailable(f"{url} answered 404 Not Found")
            _require_success(url, reply)
            for piece in reply.iter_raw():
                content += piece
                if len(content) > MOST_SMALL_FILE_BYTES:
                    raise Unavailable(f"{url} is longer than {MOST_SMALL_FILE_BYTES:,} bytes")
        return bytes(content), reply.links.get("next", {}).get("url", "")


def place_in(data_set_url: str, url: str) -> tuple[str, str] | None:
    """The commit and the path that a link to a file of that data set names. None for any other link."""
    named = re.fullmatch(rf"{re.escape(data_set_url)}/(?:blob|tree)/([0-9a-f]{{40}})/([^?#]+)", url)
    return (named[1], unquote(named[2])) if named else None


def _require_success(url: str, reply: httpx.Response) -> None:
    if not reply.is_success:
        raise RecordError(f"{url} answered {reply.status_code} {reply.reason_phrase}")


def _progress_bar(name: str, held: int, size: int) -> tqdm[Never]:
    """It shows only on a terminal."""
    return tqdm(desc=name, initial=held, total=size, unit="B", unit_scale=True, leave=False, disable=None)


def _sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
