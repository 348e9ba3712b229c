"""Publishing what the importers read. All of a file is checked first, and then published in short transactions."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import zstandard
from tqdm import tqdm

from archive.rehearsal import Rehearsal
from backplane.turns import give_way
from kernelindex_kit.importers.reading import Reading
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.entries import Record, SignedResultEntry
from kernelindex_kit.records.errors import Problem, RecordError
from reruns.signed_results import import_result_row
from runs.publishing.publish import batches_of, publish_in_turns

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Ingested:
    """What became of one file, in runs. A file with problems has added nothing."""

    name: str
    added: int = 0
    existing: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    problems: tuple[Problem, ...] = ()

    def __str__(self) -> str:
        if self.problems:
            return "\n".join(f"{self.name}: {problem}" for problem in self.problems)
        skipped = "".join(f"\n  {count:,} skipped: {reason}" for reason, count in self.skipped.most_common())
        return f"{self.name}: {self.added:,} added, {self.existing:,} already held{skipped}"


def ingest_all(*, readings: Iterable[Reading], dry_run: bool = False) -> Iterator[Ingested]:
    """A dry run only reads, and counts each file as if those before it had been published."""
    if dry_run:
        with closing(Rehearsal()) as rehearsal:
            for reading in readings:
                yield _rehearse(reading, batches_of(reading.records), rehearsal)
    else:
        for reading in readings:
            yield ingest(reading=reading)


def ingest(*, reading: Reading) -> Ingested:
    with closing(_Spool[list[Record]]()) as checked, closing(_Spool[SignedResultEntry]()) as results:

        def keeping(batches: Iterable[list[Record]]) -> Iterator[list[Record]]:
            for batch in batches:
                checked.append(batch)
                for record in batch:
                    if isinstance(record, SignedResultEntry):
                        results.append(record)
                yield batch

        with closing(Rehearsal()) as rehearsal:
            expected = _rehearse(reading, keeping(batches_of(reading.records)), rehearsal)
        if expected.problems:
            return expected
        try:
            runs = expected.added + expected.existing
            published = publish_in_turns(_with_progress(f"Publishing {reading.name[-40:]}", checked, runs))
            for entry in results:
                give_way()
                import_result_row(row=entry.row)
        except RecordError as error:
            late = Problem("is published in part: after it was checked, another writer added what it clashes with")
            return Ingested(reading.name, problems=(*error.problems, late))
    return Ingested(reading.name, published.added, published.existing, reading.skipped)


def _rehearse(reading: Reading, batches: Iterable[list[Record]], rehearsal: Rehearsal) -> Ingested:
    runs = added = 0
    try:
        with rehearsal.one_file():
            for batch in _with_progress(f"Checking {reading.name[-40:]}", batches):
                runs += _count_runs(batch)
                added += rehearsal.count_new_runs(batch)
    except RecordError as error:
        return Ingested(reading.name, problems=error.problems)
    return Ingested(reading.name, added, runs - added, reading.skipped)


def _with_progress(title: str, batches: Iterable[list[Record]], runs: int | None = None) -> Iterator[list[Record]]:
    """The bar shows only on a terminal."""
    with tqdm(desc=title, total=runs, unit=" runs", leave=False, disable=None) as bar:
        for batch in batches:
            yield batch
            bar.update(_count_runs(batch))


def _count_runs(batch: list[Record]) -> int:
    return sum(isinstance(record, Bundle) for record in batch)


class _Spool(Generic[T]):
    """A list in a temporary file. It is filled, and then read once."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._sizes: list[int] = []

    def append(self, item: T) -> None:
        self._sizes.append(self._file.write(zstandard.compress(pickle.dumps(item), level=1)))

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        for size in self._sizes:
            yield pickle.loads(zstandard.decompress(self._file.read(size)))

    def close(self) -> None:
        self._file.close()
