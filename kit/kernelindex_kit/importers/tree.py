"""The files under the path that was named, archives opened, and what may be looked at beside them."""

import io
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from kernelindex_kit.importers import limits
from kernelindex_kit.importers.unpacking import ARCHIVE, UnpackingLimit, is_compressed, members, pieces, read_all
from kernelindex_kit.records.errors import Problem, RecordError

_CLUTTER = {"__MACOSX", "__pycache__", "node_modules", "site-packages"}


class FileTree:
    """An archive counts as a folder. An untrusted tree is read into memory at once, and the disk is then left alone."""

    def __init__(self, given: Path, *, untrusted: bool) -> None:
        self.untrusted = untrusted
        self.root = Path(os.path.normpath(given.absolute()))
        self._given = given
        # A file's bytes; the error to raise when it is opened; or None for a file that is still on disk.
        self._contents: dict[Path, bytes | RecordError | None] = {}
        if not (self.root.is_dir() or self.root.is_file()):
            raise RecordError("is not a file or a folder" if self.root.exists() else "does not exist")
        if untrusted:
            self._load_upload()
        else:
            for path in _walk(self.root):
                self._add(path)
        self.paths = sorted(self._contents)
        self._folders: defaultdict[Path, list[Path]] = defaultdict(list)
        for path in self.paths:
            self._folders[path.parent].append(path)

    def name(self, path: Path) -> str:
        """What to call a file in messages. Those about an upload never show where it was saved."""
        if path == self.root:
            return path.name if self.untrusted else str(self._given)
        if not path.is_relative_to(self.root):
            return str(path)
        relative = path.relative_to(self.root)
        return str(relative if self.untrusted else self._given / relative)

    def on_disk(self, path: Path) -> bool:
        # Unlike Path.exists, this does not raise for a name that is too long or a folder that is closed.
        return not self.untrusted and os.access(path, os.R_OK)

    def files_in(self, folder: Path) -> list[Path]:
        if self.on_disk(folder) and folder.is_dir():
            return sorted(path for path in folder.glob("*") if path.is_file())
        return self._folders.get(folder, [])

    def files_under(self, folder: Path) -> list[Path]:
        if self.on_disk(folder) and folder.is_dir():
            return list(_walk(folder))
        return [path for path in self.paths if path.is_relative_to(folder)]

    def holds(self, path: Path) -> bool:
        return path in self._contents or (self.on_disk(path) and path.is_file())

    def content(self, path: Path) -> bytes:
        with self._open(path) as stream:
            return read_all(stream, _operators_limit())

    def text(self, path: Path) -> str:
        content = self.content(path)
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise RecordError(Problem("is not UTF-8 text; save it as UTF-8", line=line)) from None
        if "\0" in text:
            raise RecordError("is not UTF-8 text: it holds a NUL character")
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def data(self, path: Path) -> str:
        """Text that is about to be parsed. An upload's values are counted first, or tiny ones could fill memory."""
        text = self.text(path)
        if self.untrusted:
            separators = sum(text.count(mark) for mark in ",;|\t\n[{")
            limits.check_count(separators, limits.MOST_UPLOAD_VALUES, "values and lines")
        return text

    def head(self, path: Path) -> bytes:
        with self._open(path) as stream:
            return next(pieces(stream), b"")

    def lines(self, path: Path) -> Iterator[bytes]:
        """A file of any size, in flat memory."""
        rest = bytearray()
        with self._open(path) as stream:
            for piece in pieces(stream):
                *ended, begun = piece.split(b"\n")
                for line in ended:
                    yield bytes(rest) + line
                    rest.clear()
                rest += begun
                limits.check_size(len(rest), limits.MOST_UNPACKED_BYTES, "one line")
        yield bytes(rest)

    def _open(self, path: Path) -> IO[bytes]:
        content = self._contents[path] if self.untrusted else self._contents.get(path)
        if isinstance(content, RecordError):
            raise content
        try:
            return path.open("rb") if content is None else io.BytesIO(content)
        except OSError as error:
            raise RecordError(f"cannot be read: {error.strerror}") from None

    def _add(self, path: Path) -> None:
        self._contents[path] = None
        if ARCHIVE.search(path.name):
            try:
                with self._open(path) as stream:
                    self._contents |= _unpack(path, stream, _operators_limit())
                del self._contents[path]
            except RecordError as error:
                self._contents[path] = error

    def _load_upload(self) -> None:
        limit = UnpackingLimit(limits.MOST_UPLOAD_UNPACKED_BYTES, limits.MOST_UPLOAD_FILES)
        size = 0
        for path in _walk(self.root):
            if path.is_symlink():
                continue
            size += path.stat().st_size
            limits.check_size(size, limits.MOST_UPLOAD_BYTES, "an upload")
            limit.count(files=1)
            with path.open("rb") as stream:
                if ARCHIVE.search(path.name):
                    self._contents |= _unpack(path, stream, limit)
                else:
                    self._contents[path] = _unless_compressed(read_all(stream, limit))


def _operators_limit() -> UnpackingLimit:
    return UnpackingLimit(limits.MOST_UNPACKED_BYTES, limits.MOST_FILES)


def _unpack(path: Path, stream: IO[bytes], limit: UnpackingLimit) -> dict[Path, bytes | RecordError]:
    contents: dict[Path, bytes | RecordError] = {}
    for name, content in members(stream, limit):
        parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        limits.check_count(len(parts), limits.MOST_NESTING, "levels of folders")
        if not parts or any(_is_clutter(part) for part in parts):
            continue
        member = path.joinpath(*parts)
        if ARCHIVE.search(name):
            contents[member] = limits.OverLimit("is an archive inside an archive; unpack it first")
        else:
            contents[member] = _unless_compressed(content)
    return contents


def _unless_compressed(content: bytes) -> bytes | RecordError:
    """A second layer of compression would be unpacked outside the limit."""
    if is_compressed(content):
        return limits.OverLimit("is compressed twice; unpack it first")
    return content


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in _CLUTTER


def _walk(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if not _is_clutter(name))
        for name in sorted(files):
            path = Path(folder, name)
            if not _is_clutter(name) and path.is_file():
                yield path
