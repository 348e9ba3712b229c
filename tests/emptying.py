"""Emptying the database after a test that commits.

Django's own way cannot get past the triggers that keep records permanent, and spends most of its time on making the
permissions again.
"""

import sqlite3
from functools import partial

from django.db import connection, transaction

# Migrating fills these, and no test changes them.
_KEPT_TABLES = {"django_migrations", "django_content_type", "auth_permission"}


def make_emptier():
    """Call it before any test has run. It gives a function that removes all that the tests have stored since."""
    if connection.vendor == "postgresql":
        return _delete_rows
    migrated = sqlite3.connect(":memory:")
    connection.ensure_connection()
    connection.connection.backup(migrated)
    return partial(_restore, migrated)


def _restore(migrated):
    connection.ensure_connection()
    migrated.backup(connection.connection)


def _delete_rows():
    tables = set(connection.introspection.table_names()) - _KEPT_TABLES
    with transaction.atomic(), connection.cursor() as cursor:
        # A replica fires no triggers, and checks no foreign keys.
        cursor.execute("SET LOCAL session_replication_role = replica")
        for table in sorted(tables):
            cursor.execute(f'DELETE FROM "{table}"')
