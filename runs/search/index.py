"""Writing the search index, inside the transaction that publishes."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cache
from itertools import batched

from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from backplane.bulk import insert, update
from runs.models import Listing, Operation, Run, Term
from runs.search import terms
from runs.search.bitmaps import bitmap_of, packed, unpacked
from runs.search.entries import entries_of
from runs.search.spelling import forget_unused, learn
from runs.search.terms import Pair
from runs.search.vocabulary import SPELLINGS
from runs.search.words import spellings_in, whole_term

OPERATIONS_AT_ONCE = 500
# Common terms are rewritten whole, so they are gathered over many operations first.
OPERATIONS_PER_WRITE = 20_000
TERMS_AT_ONCE = 1000

# For each text and sense, the listing numbers of its operations.
type Postings = defaultdict[Pair, array[int]]


def new_postings() -> Postings:
    return defaultdict(lambda: array("I"))


def index_operations(digests: Collection[str]) -> None:
    """Called at the end of `publish`, with every operation that gained a name, a workload or a run."""
    for many in batched(sorted(digests), OPERATIONS_PER_WRITE, strict=False):
        postings = new_postings()
        relisted: list[int] = []
        for some in batched(many, OPERATIONS_AT_ONCE, strict=False):
            relisted += _write_listings(some, postings)
        _write_terms(postings, bitmap_of(relisted))


def read_runs_again(digests: Collection[str]) -> None:
    """Call it before `index_operations` when these operations' held runs have a new author, name or licence."""
    Listing.objects.filter(operation__among=digests).update(runs_read=0, read_up_to=None)


def forget_author(slug: str, name: str) -> None:
    """Remove a project's former name, and the spellings that nothing else needs."""
    named = {text for text, _ in terms.origin_pairs("author", slug, name)} - {whole_term(slug)}
    Term.objects.filter(text__among=named, sense=f"author:{slug}").delete()
    forget_unused(spellings_in(name))


def _write_listings(digests: Collection[str], postings: Postings) -> Iterable[int]:
    """It adds the operations' terms to `postings`, and returns the numbers of those that were listed before."""
    listings = list(Listing.objects.filter(operation__among=digests).defer("shelf"))
    held_numbers = {listing.operation_id: listing.number for listing in listings}
    last_number = Listing.objects.aggregate(last=Max("number"))["last"] or 0
    by_slug = Operation.objects.filter(pk__among=digests).order_by("slug")
    operations = {operation.pk: operation for operation in by_slug}
    unread_runs, read_up_to = _unread_runs(operations, listings)

    rows = []
    names = set()
    for entry in entries_of(operations, unread_runs):
        number = held_numbers.get(entry.operation.pk)
        if number is None:
            last_number += 1
            number = last_number
        for pair in entry.pairs:
            postings[pair].append(number)
        names |= entry.names
        rows.append(
            {
                "number": number,
                "operation_id": entry.operation.pk,
                "shelf": entry.outline.to_json(),
                "runs_read": entry.operation.run_count,
                "read_up_to": read_up_to,
            }
        )
    insert(Listing, [row for row in rows if row["operation_id"] not in held_numbers])
    update(Listing, [row for row in rows if row["operation_id"] in held_numbers])
    learn(SPELLINGS.union(*map(spellings_in, names)))
    return held_numbers.values()


def _write_terms(postings: Postings, relisted: int) -> None:
    """An operation only ever gains terms, except under the empty text, where its merit can lose a bit."""
    for bit in range(terms.MERIT_BITS):
        postings.setdefault(("", terms.merit_sense(bit)), array("I"))
    for pairs in batched(sorted(postings), TERMS_AT_ONCE, strict=False):
        _write_some_terms(pairs, postings, relisted)


def _write_some_terms(pairs: Collection[Pair], postings: Postings, relisted: int) -> None:
    # Most terms belong to one operation, so few of the new bitmaps differ.
    packed_bitmap_of = cache(lambda numbers: packed(bitmap_of(numbers)))
    stored = Term.objects.filter(text__among={text for text, _ in pairs})
    held = {}
    for text, sense, pk, data in stored.values_list("text", "sense", "id", "operations"):
        held[text, sense] = (pk, data)
    rows = []
    replaced_ids = []
    for text, sense in pairs:
        numbers = postings[text, sense]
        if (text, sense) not in held:
            rows.append({"text": text, "sense": sense, "operations": packed_bitmap_of(tuple(numbers))})
            continue
        pk, data = held[text, sense]
        old = unpacked(data)
        kept = old if text else old & ~relisted
        new = kept | bitmap_of(numbers)
        if new != old:
            replaced_ids.append(pk)
            rows.append({"text": text, "sense": sense, "operations": packed(new)})
    Term.objects.filter(pk__among=replaced_ids).delete()
    insert(Term, rows)


def _unread_runs(operations: dict[str, Operation], listings: list[Listing]) -> tuple[QuerySet[Run], datetime]:
    """The runs to read, and the listings' next `read_up_to`.

    One more run in a large group should not mean reading them all, so only those published since the last reading are
    taken. If they are not all the unread ones, as after an import with earlier dates, every run is read.
    """
    runs = Run.objects.filter(group__operation__among=operations)
    run_count = sum(operation.run_count for operation in operations.values())
    unread_count = run_count - sum(listing.runs_read for listing in listings)
    last_read = max((listing.read_up_to for listing in listings if listing.read_up_to), default=None)
    published_since = Q(published_at__gt=last_read) if last_read else Q()
    found = runs.aggregate(since=Count("pk", filter=published_since), newest=Max("published_at"))
    if found["since"] == unread_count:
        runs = runs.filter(published_since)
    # It is new at every reading, by which `rebuild_index` knows that there has been one.
    now = timezone.now()
    return runs, max(now, found["newest"] or now)
