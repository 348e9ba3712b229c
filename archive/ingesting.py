"""Publishing what the importers read. All of a file is checked first, and then published in short transactions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field

from tqdm import tqdm

from archive.dry_run import DryRun
from archive.spool import Spool
from archive.task_references import records_to_publish
from backplane.waiting_writers import yield_to_waiting_writers
from kernelindex_kit.importers.reading import Reading
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.entries import Record, SignedResultEntry
from kernelindex_kit.records.errors import Problem, RecordError
from reruns.signed_results import import_result_row
from runs.publishing.loading import publish_in_steps
from runs.publishing.publish import batches_of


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
        with closing(DryRun()) as all_files:
            for reading in readings:
                yield _check(reading, batches_of(records_to_publish(reading)), all_files)
    else:
        for reading in readings:
            yield ingest(reading=reading)


def ingest(*, reading: Reading) -> Ingested:
    """The file is read once. Its batches wait on disk between being checked and being published."""
    with closing(Spool[list[Record]]()) as checked, closing(Spool[SignedResultEntry]()) as signed_results:
        with closing(DryRun()) as dry_run:
            batches = _spooled(batches_of(records_to_publish(reading)), checked, signed_results)
            expected = _check(reading, batches, dry_run)
        if expected.problems:
            return expected
        try:
            runs = expected.added + expected.existing
            published = publish_in_steps(_with_progress("Publishing", reading, checked, runs))
            for entry in signed_results:
                yield_to_waiting_writers()
                import_result_row(row=entry.row)
        except RecordError as error:
            late = Problem("is published in part: after it was checked, another writer added what it clashes with")
            return Ingested(reading.name, problems=(*error.problems, late))
    return Ingested(reading.name, published.added, published.existing, reading.skipped)


def _spooled(
    batches: Iterable[list[Record]], spool: Spool[list[Record]], signed_results: Spool[SignedResultEntry]
) -> Iterator[list[Record]]:
    """Passes the batches on, and keeps a copy of each. Signed results are also kept apart, to follow their runs."""
    for batch in batches:
        spool.append(batch)
        for record in batch:
            if isinstance(record, SignedResultEntry):
                signed_results.append(record)
        yield batch


def _check(reading: Reading, batches: Iterable[list[Record]], dry_run: DryRun) -> Ingested:
    runs = 0
    added = 0
    try:
        with dry_run.one_file():
            for batch in _with_progress("Checking", reading, batches):
                runs += _count_runs(batch)
                added += dry_run.count_new_runs(batch)
    except RecordError as error:
        return Ingested(reading.name, problems=error.problems)
    return Ingested(reading.name, added, runs - added, reading.skipped)


def _with_progress(
    verb: str, reading: Reading, batches: Iterable[list[Record]], runs: int | None = None
) -> Iterator[list[Record]]:
    """The bar shows only on a terminal."""
    with tqdm(desc=f"{verb} {reading.name[-40:]}", total=runs, unit=" runs", leave=False, disable=None) as bar:
        for batch in batches:
            yield batch
            bar.update(_count_runs(batch))


def _count_runs(batch: list[Record]) -> int:
    return sum(isinstance(record, Bundle) for record in batch)
