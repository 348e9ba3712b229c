"""The limits on what is read. docs/formats.md states them."""

from kernelindex_kit.records.errors import RecordError

MIB = 2**20

# An upload as it arrives, and all that it holds once unpacked.
MOST_UPLOAD_BYTES = 10 * MIB
MOST_UPLOAD_UNPACKED_BYTES = 20 * MIB
MOST_UPLOAD_FILES = 2_000
MOST_UPLOAD_VALUES = 750_000
MOST_UPLOAD_CELLS = 120_000
# One file or archive that an operator names. A catalog export is streamed, so only its lines are limited.
MOST_UNPACKED_BYTES = 128 * MIB
MOST_FILES = 100_000
# The tensors of one workload, which every job for it carries.
MOST_RECORDED_BYTES = 16 * MIB
# YAML and Python take far longer than JSON to parse, and far more memory.
MOST_CODE_BYTES = MIB // 8
MOST_YAML_VALUES = 100_000
MOST_YAML_ALIASES = 100
MOST_NESTING = 32
MOST_COLUMNS = 200


class OverLimit(RecordError):
    """Unlike other errors, this one is worth reporting even of a file that may hold no results."""


def check_size(size: int, most: int, what: str) -> None:
    if size > most:
        limit = f"{most // MIB} MiB" if most >= MIB else f"{most // 1024} KiB"
        raise OverLimit(f"is larger than {limit}, the limit for {what}")


def check_count(count: int, most: int, what: str) -> None:
    if count > most:
        raise over_count(most, what)


def over_count(most: int, what: str) -> OverLimit:
    return OverLimit(f"is over the limit of {most:,} {what}")
