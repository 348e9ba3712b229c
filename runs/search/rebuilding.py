"""Bringing the whole search index up to today's rules while it is in use.

All that it should hold is added before anything is taken out, so no query misses an operation meanwhile.
"""

from itertools import batched

from django.db.models import F

from backplane.batching import key_batches
from backplane.waiting_writers import yield_to_waiting_writers
from runs.models import Listing, Operation, Run, Spelling, Term
from runs.publishing.lock import catalog_lock
from runs.search.bitmaps import bitmap_of, packed, unpacked
from runs.search.entries import entries_of
from runs.search.index import OPERATIONS_PER_WRITE, Postings, index_operations, new_postings, read_runs_again
from runs.search.spelling import forget_unused

OPERATIONS_AT_ONCE = 50
ROWS_AT_ONCE = 1000


def rebuild_index() -> None:
    for digests in key_batches(Operation.objects.all(), OPERATIONS_AT_ONCE):
        with catalog_lock():
            read_runs_again(digests)
            index_operations(digests)
    for numbers in key_batches(Listing.objects.all(), OPERATIONS_PER_WRITE):
        _prune_terms(first=numbers[0], last=numbers[-1])
    for keys in key_batches(Spelling.objects.filter(form=F("word")), ROWS_AT_ONCE):
        with catalog_lock():
            forget_unused(list(Spelling.objects.filter(pk__among=keys).values_list("word", flat=True)))


def _prune_terms(*, first: int, last: int) -> None:
    """Take a range of listings out of the terms that should no longer lead to them."""
    listings = Listing.objects.filter(number__range=(first, last))
    readings = listings.values_list("number", "read_up_to")
    before = set(readings)
    postings = _postings(dict(listings.values_list("operation", "number")))
    checked = bitmap_of([number for number, _ in before])
    # By text, as a term gets a new id whenever a publication rewrites it.
    texts = Term.objects.order_by("text").values_list("text", flat=True).distinct()
    some_texts = list(texts[:ROWS_AT_ONCE])
    while some_texts:
        terms = Term.objects.filter(text__among=some_texts)
        if any(_surplus(term, postings) & checked for term in terms):
            with catalog_lock():
                # What has been published to meanwhile is newer than `postings`, and is left alone.
                unchanged = bitmap_of([number for number, _ in before.intersection(readings.all())])
                for term in terms.all():
                    _take_out(term, _surplus(term, postings) & unchanged)
            yield_to_waiting_writers()
        some_texts = list(texts.filter(text__gt=some_texts[-1])[:ROWS_AT_ONCE])


def _postings(numbers: dict[str, int]) -> Postings:
    postings = new_postings()
    for digests in batched(numbers, OPERATIONS_AT_ONCE, strict=False):
        operations = Operation.objects.in_bulk(digests)
        runs = Run.objects.filter(group__operation__among=digests)
        for entry in entries_of(operations, runs):
            for pair in entry.pairs:
                postings[pair].append(numbers[entry.operation.pk])
    return postings


def _surplus(term: Term, postings: Postings) -> int:
    """The operations that a stored term has, and that `postings` does not give it."""
    return unpacked(term.operations) & ~bitmap_of(postings.get((term.text, term.sense), ()))


def _take_out(term: Term, operations: int) -> None:
    if not operations:
        return
    rest = unpacked(term.operations) & ~operations
    if rest:
        term.operations = packed(rest)
        term.save(update_fields=["operations"])
    else:
        term.delete()
