"""The one way into the catalog, for starter records, imports, submissions and rerun results alike."""

from collections.abc import Iterable, Iterator

from accounts.models import User
from backplane import planner
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.entries import Record
from runs.publishing.announcements import announce_record_times
from runs.publishing.batch import Batch
from runs.publishing.lock import catalog_lock
from runs.publishing.published import Published
from runs.publishing.standings import refresh_groups
from runs.publishing.supersessions import link_imported
from runs.search.index import index_operations

# A batch ends at this many records, or at this many characters in its files.
BATCH_RECORDS = 500
BATCH_TEXT = 16 * 2**20


def publish(records: Iterable[Record], *, source: str = "", submitter: User | None = None) -> Published:
    """Publish all of `records` or, on a `RecordError`, none. What the index holds already is left as it is.

    `source` replaces the source that each run names. Other writers wait until it is done, so a large load uses
    `runs.publishing.loading` instead.
    """
    with catalog_lock():
        published = write_batches(batches_of(records), source=source, submitter=submitter)
        index_operations(published.operations)
    return published


def batches_of(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Records are handled a batch at a time, so that memory stays flat."""
    batch: list[Record] = []
    characters = 0
    for record in records:
        batch.append(record)
        if isinstance(record, Bundle):
            characters += sum(len(file.text) for file in record.artifacts)
        elif isinstance(record, File):
            characters += len(record.text)
        if len(batch) >= BATCH_RECORDS or characters >= BATCH_TEXT:
            yield batch
            batch = []
            characters = 0
    if batch:
        yield batch


def write_batches(batches: Iterable[list[Record]], *, source: str = "", submitter: User | None = None) -> Published:
    """Write the records and derive their standings. The caller holds the catalog's lock, and updates search."""
    published = Published()
    records_written = 0
    for batch in batches:
        Batch(batch, published, source=source, submitter=submitter).write()
        records_written += len(batch)
        replan_if_large(records_written)
    published.groups |= link_imported(published.supersessions)
    beaten = refresh_groups(published.groups)
    announce_record_times(beaten)
    replan_if_large(records_written)
    return published


def replan_if_large(records: int) -> None:
    """Otherwise a load is planned as if the tables were still small, and takes quadratic time."""
    if records >= BATCH_RECORDS:
        planner.tune_for_load()
        planner.analyze_grown_tables("runs")
