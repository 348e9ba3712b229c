import pickle
import tempfile
from collections.abc import Iterator
from compression import zstd


class Spool[T]:
    """A list in a temporary file. It is filled, and then read once."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._sizes: list[int] = []

    def append(self, item: T) -> None:
        compressed = zstd.compress(pickle.dumps(item), level=1)
        self._file.write(compressed)
        self._sizes.append(len(compressed))

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        for size in self._sizes:
            compressed = self._file.read(size)
            yield pickle.loads(zstd.decompress(compressed))

    def close(self) -> None:
        self._file.close()
