"""Writing many rows at a time, several times faster than `bulk_create` and `bulk_update` do."""

from collections.abc import Iterable, Mapping
from itertools import batched, chain
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, models

# For each statement that fires a trigger, SQLite copies the pages that it changes to a journal. Rows share that cost.
_SQLITE_ROWS_AT_ONCE = 32


def insert(model: type[models.Model], rows: Iterable[Mapping[str, Any]]) -> None:
    """Rows are keyed by attribute name (`group_id`). A key left out takes the field's default."""
    rows = list(rows)
    if not rows:
        return
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    column_names = ", ".join(_column(field) for field in fields)
    target = f'"{model._meta.db_table}" ({column_names})'
    values = zip(*_stored_columns(fields, rows), strict=True)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with connection.wrap_database_errors, cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)
        else:
            _insert_on_sqlite(cursor, target, list(values))


def _insert_on_sqlite(cursor: Any, target: str, rows: list[tuple[Any, ...]]) -> None:
    """Two queries for any number of rows: one for whole batches of them, and one for the rest."""
    placeholders = ", ".join(["%s"] * len(rows[0]))
    one_row = f"({placeholders})"
    many_rows = ", ".join([one_row] * _SQLITE_ROWS_AT_ONCE)
    in_whole_batches = len(rows) - len(rows) % _SQLITE_ROWS_AT_ONCE
    batches = batched(rows[:in_whole_batches], _SQLITE_ROWS_AT_ONCE, strict=True)
    cursor.executemany(f"INSERT INTO {target} VALUES {many_rows}", [list(chain(*batch)) for batch in batches])
    cursor.executemany(f"INSERT INTO {target} VALUES {one_row}", rows[in_whole_batches:])


def update(model: type[models.Model], rows: Iterable[Mapping[str, Any]]) -> None:
    """Each row has the primary key and the same columns to set."""
    rows = list(rows)
    if not rows:
        return
    pk = model._meta.pk
    fields = [field for field in model._meta.concrete_fields if field.attname in rows[0] and field is not pk]
    columns = _stored_columns([*fields, pk], rows)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_update_from_arrays(model, fields), columns)
        else:
            cursor.executemany(_update_one_row(model, fields), list(zip(*columns, strict=True)))


def _update_one_row(model: type[models.Model], fields: list[Any]) -> str:
    assignments = ", ".join(f"{_column(field)} = %s" for field in fields)
    return f'UPDATE "{model._meta.db_table}" SET {assignments} WHERE {_column(model._meta.pk)} = %s'


def _update_from_arrays(model: type[models.Model], fields: list[Any]) -> str:
    """One statement for all the rows, since on PostgreSQL each statement renews the catalog's stamp."""
    pk = model._meta.pk
    assignments = ", ".join(f"{_column(field)} = given.{_column(field)}" for field in fields)
    arrays = ", ".join(f"%s::{array_type(field)}" for field in [*fields, pk])
    names = ", ".join(_column(field) for field in [*fields, pk])
    return (
        f'UPDATE "{model._meta.db_table}" AS stored SET {assignments}'
        f" FROM unnest({arrays}) AS given ({names}) WHERE stored.{_column(pk)} = given.{_column(pk)}"
    )


def array_type(field: Any) -> str:
    """PostgreSQL's type for a list of the field's values."""
    stored_as = getattr(field, "target_field", field)
    if isinstance(stored_as, models.CharField):
        # A cast to varchar(n) would cut a longer text short without a word.
        return "text[]"
    return f"{stored_as.cast_db_type(connection)}[]"


def _column(field: Any) -> str:
    return f'"{field.column}"'


def _stored_columns(fields: list[Any], rows: list[Mapping[str, Any]]) -> list[list[Any]]:
    """For each field, its value in every row, as the driver takes it. Converting only where needed saves most time."""
    database = connections[DEFAULT_DB_ALIAS]
    converted_types = {"JSONField"}
    if database.vendor == "sqlite":
        converted_types |= {"UUIDField", "DateTimeField"}
    columns = []
    for field in fields:
        name, default = field.attname, field.get_default()
        column = [row.get(name, default) for row in rows]
        stored_as = getattr(field, "target_field", field)
        if stored_as.get_internal_type() in converted_types:
            column = [None if value is None else stored_as.get_db_prep_save(value, database) for value in column]
        columns.append(column)
    return columns
