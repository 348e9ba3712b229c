"""Keeping the database's query plans fit for a large load, whose tables grow faster than autovacuum notices."""

from django.apps import apps
from django.db import connection

# Those that have doubled since they were last analysed, or were empty then, and the small ones that have gained rows.
_GROWN_TABLES = """
    SELECT relname FROM pg_class
    WHERE relname = ANY(%s) AND pg_table_is_visible(oid)
    AND (
        pg_relation_size(oid) > CASE WHEN reltuples > 0 THEN relpages::bigint * 2 * 8192 ELSE 0 END
        -- A small table can gain many rows within its pages, and too few for autovacuum to notice.
        OR (relpages < 8 AND pg_stat_get_xact_tuples_inserted(oid) > 0)
    )
"""


def tune_for_load() -> None:
    """On PostgreSQL the settings last until the transaction ends. SQLite gets a 32 MiB cache for the connection."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA cache_size=-32768")
            return
        # Rough statistics are enough, and are quicker to gather.
        cursor.execute("SET LOCAL default_statistics_target = 10")
        # A plan that is kept would go on scanning a table that was small when it was made.
        cursor.execute("SET LOCAL plan_cache_mode = force_custom_plan")
        # A load looks rows up by key. A scan can look cheaper for one batch, but all the batches would repeat it.
        for method in ("seqscan", "hashjoin", "mergejoin"):
            cursor.execute(f"SET LOCAL enable_{method} = off")


def analyze_grown_tables(app_label: str) -> None:
    """Gather PostgreSQL's statistics again for those of the app's tables that have outgrown theirs."""
    if connection.vendor != "postgresql":
        return
    tables = [model._meta.db_table for model in apps.get_app_config(app_label).get_models()]
    with connection.cursor() as cursor:
        cursor.execute(_GROWN_TABLES, [tables])
        for (table,) in cursor.fetchall():
            cursor.execute(f'ANALYZE "{table}"')
