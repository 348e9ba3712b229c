from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from backplane.waiting_writers import yield_to_waiting_writers


def key_batches(rows: QuerySet[Any], size: int) -> Iterator[list[Any]]:
    """The primary keys of `rows` in order, for a long job that takes a transaction for each batch.

    Between batches no cursor stays open, and writers that have been waiting go first.
    """
    keys = rows.order_by("pk").values_list("pk", flat=True)
    batch = list(keys[:size])
    while batch:
        yield batch
        yield_to_waiting_writers()
        batch = list(keys.filter(pk__gt=batch[-1])[:size])
