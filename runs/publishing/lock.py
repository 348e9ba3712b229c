from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from backplane.locks import lock_scopes
from backplane.stamps import CATALOG


@contextmanager
def catalog_lock() -> Iterator[None]:
    """A transaction that holds the catalog's lock. They run one at a time, so two can neither duplicate nor misrank.

    Enter it before locking any other row, or two writers could wait for each other.
    """
    with transaction.atomic():
        lock_scopes(CATALOG)
        yield
