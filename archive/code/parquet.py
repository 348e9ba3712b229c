"""Reading submissions from a Parquet file of any size, a few rows at a time."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pyarrow
import pyarrow.parquet

from kernelindex_kit.records.errors import RecordError

ROWS_AT_ONCE = 64
# Without a buffer pyarrow reads a row group's whole column, and a table is often one row group.
BUFFER_BYTES = 2**20
# How PostgreSQL writes bytes as text, which is how some rows hold their code.
_HEX_PREFIX = "\\x"


def submissions_in(path: Path) -> Iterator[tuple[object, str]]:
    """The id and the code of each row. A table of anything else, such as the leaderboards, gives none."""
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False) as table:
            columns = [name for name in ("submission_id", "code") if name in table.schema_arrow.names]
            if "code" not in columns:
                return
            for batch in table.iter_batches(ROWS_AT_ONCE, columns=columns, use_threads=False):
                for row in batch.to_pylist():
                    if isinstance(row["code"], str | bytes):
                        yield row.get("submission_id"), _as_text(row["code"])
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise RecordError(f"cannot be read as Parquet: {error}") from None


def _as_text(code: str | bytes) -> str:
    if isinstance(code, bytes):
        return code.decode(errors="replace")
    if code.startswith(_HEX_PREFIX):
        with suppress(ValueError):
            return bytes.fromhex(code.removeprefix(_HEX_PREFIX)).decode(errors="replace")
    return code
