"""Publishing a large load in short transactions, between which other writers go first."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import batched, chain

from django.db.models import Exists, OuterRef

from backplane.waiting_writers import yield_to_waiting_writers
from kernelindex_kit.records.entries import Record
from runs.models import Listing, Operation
from runs.publishing.lock import catalog_lock
from runs.publishing.publish import replan_if_large, write_batches
from runs.publishing.published import Published, Supersession
from runs.publishing.standings import refresh_groups
from runs.publishing.supersessions import link_imported
from runs.search.index import index_operations

# How long one transaction goes on taking batches. Deriving their ranks takes about as long again.
TRANSACTION_SECONDS = 0.4
# About as much as one such transaction can link, or read for search.
SUPERSESSIONS_AT_ONCE = 500
OPERATIONS_AT_ONCE = 500
RUNS_INDEXED_AT_ONCE = 20_000


def publish_in_steps(checked_batches: Iterable[list[Record]]) -> Published:
    """Each transaction leaves every run ranked, and a load that is cut short is finished by repeating it."""
    total = Published()
    remaining = iter(checked_batches)
    # A step takes further batches from `remaining`, so each round starts at the first that it left.
    for first in remaining:
        with _step():
            step = write_batches(_until_time_is_up(chain([first], remaining)))
            index_operations(_already_in_search(step.operations))
        total.added += step.added
        total.existing += step.existing
        total.supersessions += step.supersessions
    _link_across_steps(total.supersessions)
    _add_new_operations_to_search()
    return total


@contextmanager
def _step() -> Iterator[None]:
    yield_to_waiting_writers()
    with catalog_lock():
        yield


def _until_time_is_up(remaining: Iterator[list[Record]]) -> Iterator[list[Record]]:
    deadline = time.monotonic() + TRANSACTION_SECONDS
    for batch in remaining:
        yield batch
        if time.monotonic() >= deadline:
            return


def _already_in_search(operations: set[str]) -> list[str]:
    return list(Listing.objects.filter(operation__among=operations).values_list("operation", flat=True))


def _link_across_steps(supersessions: list[Supersession]) -> None:
    """A run's successor may have come in a later step."""
    for some in batched(supersessions, SUPERSESSIONS_AT_ONCE, strict=False):
        with _step():
            refresh_groups(link_imported(some))


def _add_new_operations_to_search() -> None:
    """They come last, so that each is read once however many steps added to it. This finishes an earlier load's too."""
    unlisted = Operation.objects.filter(~Exists(Listing.objects.filter(operation=OuterRef("pk"))))
    # Operations with like names share their terms, and a step rewrites each of its terms whole.
    by_name = unlisted.order_by("slug").values_list("pk", "run_count")
    for run_counts in _batches_of_operations(by_name):
        with _step():
            replan_if_large(len(run_counts) + run_counts.total())
            index_operations(run_counts.keys())


def _batches_of_operations(run_counts: Iterable[tuple[str, int]]) -> Iterator[Counter[str]]:
    batch: Counter[str] = Counter()
    for operation, run_count in run_counts:
        batch[operation] = run_count
        if len(batch) >= OPERATIONS_AT_ONCE or batch.total() >= RUNS_INDEXED_AT_ONCE:
            yield batch
            batch = Counter()
    if batch:
        yield batch
