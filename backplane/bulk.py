"""Writing many rows at a time, several times faster than `bulk_create` and `bulk_update` do."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connection, connections, models

T = TypeVar("T")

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


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def insert(model: type[models.Model], rows: Iterable[Mapping[str, Any]]) -> None:
    """Rows are keyed by attribute name (`group_id`). A key left out takes the field's default."""
    if not (rows := list(rows)):
        return
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    table = f'"{model._meta.db_table}" ({", ".join(map(_column, fields))})'
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for values in _values(fields, rows):
                    copy.write_row(values)
        else:
            cursor.executemany(f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(fields))})", _values(fields, rows))


def update(model: type[models.Model], rows: Iterable[Mapping[str, Any]]) -> None:
    """Each row has the primary key and the same columns to set."""
    if not (rows := list(rows)):
        return
    pk = model._meta.pk
    fields = [field for field in model._meta.concrete_fields if field.attname in rows[0] and field is not pk]
    if connection.vendor == "postgresql":
        _update_from_arrays(model, [*fields, pk], rows)
        return
    assignments = ", ".join(f"{_column(field)} = %s" for field in fields)
    statement = f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE {_column(pk)} = %s'
    with connection.cursor() as cursor:
        cursor.executemany(statement, _values([*fields, pk], rows))


def _update_from_arrays(model: type[models.Model], fields: list[Any], rows: list[Mapping[str, Any]]) -> None:
    """One statement, since each statement renews the catalog's stamp. The primary key is the last of `fields`."""
    *changed, pk = [_column(field) for field in fields]
    assignments = ", ".join(f"{column} = given.{column}" for column in changed)
    arrays = ", ".join(f"%s::{array_type(field)}" for field in fields)
    statement = (
        f'UPDATE "{model._meta.db_table}" AS stored SET {assignments}'
        f" FROM unnest({arrays}) AS given ({', '.join(changed)}, {pk}) WHERE stored.{pk} = given.{pk}"
    )
    with connection.cursor() as cursor:
        cursor.execute(statement, [list(column) for column in zip(*_values(fields, rows), strict=True)])


def array_type(field: Any) -> str:
    """PostgreSQL's type for a list of the field's values."""
    stored_as = getattr(field, "target_field", field)
    if isinstance(stored_as, models.CharField):
        # A cast to varchar(n) would cut a longer text short without a word.
        return "text[]"
    return f"{stored_as.cast_db_type(connection)}[]"


def plan_for_load(app_label: str) -> None:
    """Ready the database for the next step of a large load, until the transaction ends.

    Otherwise it is planned as if the tables were still small, and takes quadratic time. Autovacuum comes too late.
    """
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA cache_size=-32768")
            return
        cursor.execute("SET LOCAL default_statistics_target = 10")
        # A plan that is kept would go on scanning a table that was small when it was made.
        cursor.execute("SET LOCAL plan_cache_mode = force_custom_plan")
        # A load looks rows up by key. A scan can look cheaper for one batch, but all the batches would repeat it.
        for method in ("seqscan", "hashjoin", "mergejoin"):
            cursor.execute(f"SET LOCAL enable_{method} = off")
        cursor.execute(_GROWN_TABLES, [[model._meta.db_table for model in apps.get_app_config(app_label).get_models()]])
        for (table,) in cursor.fetchall():
            cursor.execute(f'ANALYZE "{table}"')


def _column(field: Any) -> str:
    return f'"{field.column}"'


def _values(fields: list[Any], rows: list[Mapping[str, Any]]) -> list[tuple[Any, ...]]:
    database = connections[DEFAULT_DB_ALIAS]
    adapted = ("JSONField",) if database.vendor == "postgresql" else ("JSONField", "UUIDField", "DateTimeField")
    columns = []
    for field in fields:
        name, default, stored_as = field.attname, field.get_default(), getattr(field, "target_field", field)
        column = [row.get(name, default) for row in rows]
        if stored_as.get_internal_type() in adapted:
            column = [None if value is None else stored_as.get_db_prep_save(value, database) for value in column]
        columns.append(column)
    return list(zip(*columns, strict=True))
