"""The one way into the catalog, for starter records, imports, submissions and rerun results alike."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from uuid import UUID

from django.db.models import Exists, OuterRef

from accounts.models import User
from backplane import bulk
from backplane.turns import give_way
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.entries import Record
from runs.models import Listing, Operation
from runs.publishing.announcements import announce_records
from runs.publishing.batch import Batch, Published
from runs.publishing.lock import catalog_lock
from runs.publishing.standings import refresh_groups
from runs.search.index import index_operations

BATCH_RECORDS = 500
BATCH_TEXT = 16 * 2**20
# How long one transaction of a load goes on taking batches. Deriving their ranks takes about as long again.
TURN_SECONDS = 0.4
# About as many as one turn can read for search.
LISTED_RUNS = 20_000


def publish(records: Iterable[Record], *, source: str = "", submitter: User | None = None) -> Published:
    """Publish all of `records` or, on a `RecordError`, none. What the index holds already is left as it is.

    `source` replaces the source that each run names. Other writers wait until it is done.
    """
    with catalog_lock():
        published = _write(batches_of(records), source=source, submitter=submitter)
        index_operations(published.operations)
    return published


def publish_in_turns(batches: Iterable[list[Record]]) -> Published:
    """Publish a checked load in short transactions, between which others write.

    Each leaves every run ranked, and a load that is cut short is finished by repeating it.
    """
    total = Published()
    remaining = iter(batches)
    for first in remaining:
        with _turn():
            turn = _write(_for_one_turn(chain([first], remaining)))
            index_operations(_listed(turn.operations))
        total.added += turn.added
        total.existing += turn.existing
        total.supersessions += turn.supersessions
    _link_across_turns(total.supersessions)
    _list_new_operations()
    return total


def batches_of(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Records are handled a batch at a time, so that memory stays flat."""
    batch: list[Record] = []
    text = 0
    for record in records:
        batch.append(record)
        if isinstance(record, Bundle):
            text += sum(len(file.text) for file in record.artifacts)
        elif isinstance(record, File):
            text += len(record.text)
        if len(batch) >= BATCH_RECORDS or text >= BATCH_TEXT:
            yield batch
            batch, text = [], 0
    if batch:
        yield batch


@contextmanager
def _turn() -> Iterator[None]:
    give_way()
    with catalog_lock():
        yield


def _listed(operations: set[str]) -> list[str]:
    return list(Listing.objects.filter(operation__among=operations).values_list("operation", flat=True))


def _link_across_turns(supersessions: list[tuple[UUID | str, UUID]]) -> None:
    """A run's successor may have come in a later turn."""
    for pairs in bulk.batches(supersessions, BATCH_RECORDS):
        with _turn():
            late = Published(supersessions=pairs)
            late.link_supersessions()
            refresh_groups(late.groups)


def _list_new_operations() -> None:
    """They enter search last, and so once, however many turns added to them. So do any that an earlier load left."""
    unlisted = Operation.objects.filter(~Exists(Listing.objects.filter(operation=OuterRef("pk"))))
    # Neighbours by name share their terms, each of which a turn rewrites whole.
    for run_counts in _batches_to_list(unlisted.order_by("slug").values_list("pk", "run_count")):
        with _turn():
            _replan(len(run_counts) + run_counts.total())
            index_operations(run_counts.keys())


def _batches_to_list(run_counts: Iterable[tuple[str, int]]) -> Iterator[Counter[str]]:
    batch: Counter[str] = Counter()
    for operation, run_count in run_counts:
        batch[operation] = run_count
        if len(batch) >= BATCH_RECORDS or batch.total() >= LISTED_RUNS:
            yield batch
            batch = Counter()
    if batch:
        yield batch


def _for_one_turn(batches: Iterator[list[Record]]) -> Iterator[list[Record]]:
    end = time.monotonic() + TURN_SECONDS
    for batch in batches:
        yield batch
        if time.monotonic() >= end:
            return


def _write(batches: Iterable[list[Record]], *, source: str = "", submitter: User | None = None) -> Published:
    published = Published()
    records = 0
    for batch in batches:
        Batch(batch, published, source=source, submitter=submitter).write()
        records += len(batch)
        _replan(records)
    published.link_supersessions()
    announce_records(refresh_groups(published.groups))
    _replan(records)
    return published


def _replan(records_written: int) -> None:
    if records_written >= BATCH_RECORDS:
        bulk.plan_for_load("runs")
