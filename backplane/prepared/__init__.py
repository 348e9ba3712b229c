"""Querysets whose SQL is compiled once. On a timed page, building a query costs several times more than running it.

    _by_digest = prepared(lambda digest: Run.objects.filter(digest=digest))
    runs = _by_digest("sha256:…")

The function is called with placeholders, so it can only pass its arguments to filters as they are. Whatever would give
other rows than the ordinary queryset raises `CannotPrepare`. An import rule keeps this to the pages that are timed.
"""

from backplane.prepared.arguments import CannotPrepare
from backplane.prepared.queries import prepared, rows_among

__all__ = ["CannotPrepare", "prepared", "rows_among"]
