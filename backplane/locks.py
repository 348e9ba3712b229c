"""Making the writers of one scope, such as the catalog or one run's notes, go one at a time."""

from django.db import connection

# The lock is on the scope's row among the stamps. A trigger that renews the stamp needs that same row, so a writer
# that has the lock never waits for a second one. `WHERE false` locks the row and leaves it as it is, and a new row
# reads the same as none.
_LOCK_ROW = """
    INSERT INTO backplane_stamp (scope, value) VALUES (%s, 0)
    ON CONFLICT (scope) DO UPDATE SET value = 0 WHERE false
"""


def lock_scopes(*scopes: str) -> None:
    """Wait for the other writers of these scopes, and keep them out until the transaction ends.

    It makes no page stale: the database does that when a row is written. Call it before writing any row of the
    scope, and lock the catalog before any run, or two writers could wait for each other.
    """
    if not connection.in_atomic_block:
        raise RuntimeError("A lock ends with its transaction, so it must be taken inside one.")
    with connection.cursor() as cursor:
        for scope in sorted(scopes):
            cursor.execute(_LOCK_ROW, [scope])
