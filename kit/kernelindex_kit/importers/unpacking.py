"""Compressed files and archives, read a bounded piece at a time. Nothing is written to disk."""

import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import zstandard

from kernelindex_kit.importers.limits import check_count, check_size
from kernelindex_kit.records.errors import RecordError

ARCHIVE = re.compile(r"\.(zip|tgz|tar(\.gz|\.zst)?)$", re.IGNORECASE)
_GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = b"PK"
_ZIP_ENTRY_MAGIC = b"PK\x01\x02"
_ZIP_ENCRYPTED_FLAG = 1
_PIECE = 2**16
# Four bytes of Zstandard can stand for 128 KiB, and its decoder takes no limit on output.
_ZSTANDARD_PIECE = 256


@dataclass(slots=True)
class UnpackingLimit:
    """How much may be unpacked, and how much has been."""

    most_bytes: int
    most_files: int
    size: int = 0
    files: int = 0

    def count(self, size: int = 0, files: int = 0) -> None:
        self.size += size
        self.files += files
        check_size(self.size, self.most_bytes, "unpacked size")
        check_count(self.files, self.most_files, "files")


def without_compression(path: Path) -> Path:
    """`results.csv.gz` gives `results.csv`."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".zst") else path


def is_compressed(content: bytes) -> bool:
    return content.startswith((_GZIP_MAGIC, zstandard.FRAME_HEADER))


def pieces(stream: IO[bytes]) -> Iterator[bytes]:
    """A stream's bytes, decompressed if they are gzip or Zstandard."""
    with _damage_reported():
        magic = stream.read(4)
        stream.seek(0)
        if magic == zstandard.FRAME_HEADER:
            yield from _zstandard_pieces(stream)
        else:
            plain = gzip.GzipFile(fileobj=stream) if magic.startswith(_GZIP_MAGIC) else stream
            while piece := plain.read(_PIECE):
                yield piece


def read_all(stream: IO[bytes], limit: UnpackingLimit) -> bytes:
    content = io.BytesIO()
    for piece in pieces(stream):
        limit.count(len(piece))
        content.write(piece)
    return content.getvalue()


def members(stream: IO[bytes], limit: UnpackingLimit) -> Iterator[tuple[str, bytes]]:
    """The plain files of a zip or tar archive, each decompressed."""
    # The archive is counted apart from its members, or its bytes would count twice.
    content = read_all(stream, UnpackingLimit(limit.most_bytes, limit.most_files))
    with _damage_reported():
        if content.startswith(_ZIP_MAGIC):
            yield from _zip_members(content, limit)
        else:
            yield from _tar_members(content, limit)


def _zip_members(content: bytes, limit: UnpackingLimit) -> Iterator[tuple[str, bytes]]:
    # Counted by their signature, since opening the archive already reads the whole list.
    limit.count(files=content.count(_ZIP_ENTRY_MAGIC))
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), limit.most_bytes, "unpacked size")
        for member in archive.infolist():
            is_encrypted = member.flag_bits & _ZIP_ENCRYPTED_FLAG
            if is_encrypted or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise RecordError("is encrypted, or packed by another method than Deflate")
            if not member.filename.endswith("/"):
                with archive.open(member) as file:
                    yield member.filename, read_all(file, limit)


def _tar_members(content: bytes, limit: UnpackingLimit) -> Iterator[tuple[str, bytes]]:
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        for member in archive:
            limit.count(files=1)
            file = archive.extractfile(member) if member.isfile() else None
            if file:
                yield member.name, read_all(file, limit)


def _zstandard_pieces(stream: IO[bytes]) -> Iterator[bytes]:
    # The library's stream reader ends quietly at a cut, so frames are followed here.
    frame = zstandard.ZstdDecompressor().decompressobj()
    while packed := stream.read(_ZSTANDARD_PIECE):
        while packed:
            if frame.eof:
                frame = zstandard.ZstdDecompressor().decompressobj()
            if piece := frame.decompress(packed):
                yield piece
            packed = frame.unused_data
    if not frame.eof:
        raise EOFError("it ends in the middle")


@contextmanager
def _damage_reported() -> Iterator[None]:
    try:
        yield
    except (
        EOFError,
        NotImplementedError,
        OSError,
        ValueError,
        tarfile.TarError,
        zipfile.BadZipFile,
        zlib.error,
        zstandard.ZstdError,
    ) as error:
        raise RecordError(f"is damaged or cut short: {error}") from None
