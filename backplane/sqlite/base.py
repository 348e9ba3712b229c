"""SQLite, with a way to tell whether anyone waits to write.

SQLite keeps no queue: a writer that finds the lock taken sleeps and tries again, so one that takes it again and again
starves the rest. Here a writer also holds a shared lock on a file beside the database for as long as it waits.
"""

import fcntl
import os
from collections.abc import Callable
from typing import IO, Any

from django.db.backends.sqlite3 import base, features

_WRITES = ("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")


class DatabaseFeatures(features.DatabaseFeatures):
    # Write `WHERE flag`, and not `WHERE flag = 1`. SQLite uses a partial index only for a condition that is written as
    # the index's own is, and existing databases hold the first form.
    has_native_boolean_field = True


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = DatabaseFeatures

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._announce_waiting)

    def has_waiting_writers(self) -> bool:
        with self._open_waiting_file() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def _announce_waiting(self, execute: Callable[..., Any], sql: str, *arguments: Any) -> Any:
        # A transaction has had the write lock since it began.
        if self.in_atomic_block or not sql.startswith(_WRITES):
            return execute(sql, *arguments)
        with self._open_waiting_file() as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            return execute(sql, *arguments)

    def _open_waiting_file(self) -> IO[str]:
        """Opened only to read, so that on a read-only disk it is SQLite that refuses the write."""
        path = f"{self.settings_dict['NAME']}-waiting"
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)
        return os.fdopen(descriptor)
