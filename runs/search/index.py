"""Writing the search index, inside the transaction that publishes."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import cache

from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from backplane.bulk import batches, insert, update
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

Holders = defaultdict[Pair, "array[int]"]


def index_operations(digests: Collection[str]) -> None:
    """Called at the end of `publish`, with every operation that gained a name, a workload or a run."""
    for many in batches(sorted(digests), OPERATIONS_PER_WRITE):
        holders: Holders = defaultdict(lambda: array("I"))
        relisted = [number for some in batches(many, OPERATIONS_AT_ONCE) for number in _index(some, holders)]
        _write_terms(holders, bitmap_of(relisted))


def read_runs_again(digests: Collection[str]) -> None:
    """Call it before `index_operations` when these operations' held runs have a new author, name or licence."""
    Listing.objects.filter(operation__among=digests).update(runs_read=0, read_up_to=None)


def forget_author(slug: str, name: str) -> None:
    """Remove a project's former name, and the spellings that nothing else needs."""
    named = {text for text, _ in terms.origin_pairs("author", slug, name)} - {whole_term(slug)}
    Term.objects.filter(text__among=named, sense=f"author:{slug}").delete()
    forget_unused(spellings_in(name))


def _index(digests: list[str], holders: Holders) -> Iterable[int]:
    """Write listings and add to `holders`. Returns the numbers of those that were listed before."""
    listings = list(Listing.objects.filter(operation__among=digests).defer("shelf"))
    listed = {listing.operation_id: listing.number for listing in listings}
    last = Listing.objects.aggregate(last=Max("number"))["last"] or 0
    operations = {operation.pk: operation for operation in Operation.objects.filter(pk__among=digests).order_by("slug")}
    unread, read_up_to = _unread_runs(operations, listings)
    rows = []
    names = set()
    for entry in entries_of(operations, unread):
        digest = entry.operation.pk
        if digest in listed:
            number = listed[digest]
        else:
            last += 1
            number = last
        for pair in entry.pairs:
            holders[pair].append(number)
        names |= entry.names
        read = {"runs_read": entry.operation.run_count, "read_up_to": read_up_to}
        rows.append({"number": number, "operation_id": digest, "shelf": entry.shelf.dumps(), **read})
    insert(Listing, (row for row in rows if row["operation_id"] not in listed))
    update(Listing, (row for row in rows if row["operation_id"] in listed))
    learn(SPELLINGS.union(*map(spellings_in, names)))
    return listed.values()


def _write_terms(holders: Holders, relisted: int) -> None:
    """An operation only ever gains terms, apart from the bits of its merit."""
    for bit in range(terms.MERIT_BITS):
        holders.setdefault(("", f"{terms.MERIT} {bit}"), array("I"))
    for pairs in batches(sorted(holders), 1000):
        # Most terms belong to one operation, so few of the bitmaps differ.
        fresh = cache(lambda numbers: packed(bitmap_of(numbers)))
        stored = Term.objects.filter(text__among={text for text, _ in pairs})
        held = {row[:2]: row[2:] for row in stored.values_list("text", "sense", "id", "operations")}
        rows, replaced = [], []
        for text, sense in pairs:
            numbers = holders[text, sense]
            if (text, sense) not in held:
                data = fresh(tuple(numbers))
            else:
                pk, old = held[text, sense][0], unpacked(held[text, sense][1])
                if (new := (old if text else old & ~relisted) | bitmap_of(numbers)) == old:
                    continue
                data = packed(new)
                replaced.append(pk)
            rows.append({"text": text, "sense": sense, "operations": data})
        Term.objects.filter(pk__among=replaced).delete()
        insert(Term, rows)


def _unread_runs(operations: dict[str, Operation], listings: list[Listing]) -> tuple[QuerySet[Run], datetime]:
    """One more run in a large group should not mean reading them all. An import with earlier dates does.

    The time that comes with them is new at every reading, by which `rebuild_index` knows that there has been one.
    """
    runs = Run.objects.filter(group__operation__among=operations)
    unread = sum(operation.run_count for operation in operations.values()) - sum(each.runs_read for each in listings)
    since = max(filter(None, (listing.read_up_to for listing in listings)), default=None)
    later = Q(published_at__gt=since) if since else Q()
    found = runs.aggregate(later=Count("pk", filter=later), newest=Max("published_at"))
    now = timezone.now()
    return runs.filter(later) if found["later"] == unread else runs, max(now, found["newest"] or now)
