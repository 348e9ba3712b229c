"""Reading the runs out of a submission's files."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from kernelindex_kit.importers import triton_report
from kernelindex_kit.importers.columns import Column
from kernelindex_kit.importers.limits import check_count
from kernelindex_kit.importers.paths import read_path
from kernelindex_kit.importers.reading import MissingOptions, Reading
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.errors import Problem, RecordError
from submissions.models import Submission

MOST_RUNS = 5_000
_PASTED = "pasted text"


class SubmittedRun(NamedTuple):
    # The name of the file that it came from.
    file: str
    bundle: Bundle


@dataclass
class Contents:
    runs: list[SubmittedRun] = field(default_factory=list)
    # Each with the name of its file.
    problems: list[tuple[str, Problem]] = field(default_factory=list)
    # The form's fields that must say what the files do not.
    missing: set[str] = field(default_factory=set)
    skipped: Counter[str] = field(default_factory=Counter)
    remarks: set[str] = field(default_factory=set)
    # Each with the name of its file.
    columns: list[tuple[str, Column]] = field(default_factory=list)


def read_contents(submission: Submission, files: Mapping[str, bytes]) -> Contents:
    contents = Contents()
    for reading in _readings(submission, files):
        if reading.name == _PASTED and reading.format == triton_report.IMPORTER.format:
            contents.missing.add("text_name")
            contents.problems.append((_PASTED, Problem("needs its file's name, where Triton says what was measured")))
        try:
            for record in reading.records:
                if isinstance(record, Bundle):
                    check_count(len(contents.runs) + 1, MOST_RUNS, "runs in one submission")
                    contents.runs.append(SubmittedRun(reading.name, record))
        except MissingOptions as error:
            _ask_for_missing_options(contents, reading.name, error)
        except RecordError as error:
            contents.problems += [(reading.name, problem) for problem in error.problems]
        contents.skipped += reading.skipped
        contents.remarks |= reading.remarks
        contents.columns += [(reading.name, column) for column in reading.columns]
    return contents


def problem_in_words(file: str, problem: Problem) -> str:
    """`file` is empty for a problem of the submission as a whole."""
    return f"{file}: {problem}" if file else str(problem)


def _ask_for_missing_options(contents: Contents, file: str, error: MissingOptions) -> None:
    for column in error.unclear:
        contents.missing.add("column")
        contents.problems.append((file, Problem(f"is {column.reading}. Say what this column holds", column.title)))
    if error.names:
        contents.missing.update(error.names)
        cause = f"does not say all that a run needs. Fill in: {', '.join(error.names)}"
        contents.problems.append((file, Problem(cause)))


def _readings(submission: Submission, files: Mapping[str, bytes]) -> Iterator[Reading]:
    """Pasted text is read apart. Among other files, text in no known format would be passed over in silence."""
    if files:
        yield from _read_together(submission, files)
    if submission.text.strip():
        name = submission.text_name or _PASTED
        yield from _read_together(submission, {name: submission.text.encode()})


def _read_together(submission: Submission, files: Mapping[str, bytes]) -> Iterator[Reading]:
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        yield from read_path(Path(folder), submission.options, untrusted=True)
