"""The triggers by which the database makes cached pages stale, whoever writes a row and however.

They follow from each model's `shown_on`. `migrate` creates those that are missing, and drops those no longer wanted.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from django.db import connection, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from backplane.shown_on import CachedPages, shown_models
from backplane.stamps import CATALOG, mark_stale

# It creates the functions that PostgreSQL's triggers call.
_MIGRATION = ("backplane", "0003_stamp_triggers")
_PREFIX = "stale_pages_"
# The versions of a row that a trigger can see.
_VERSIONS = {"INSERT": ["NEW"], "UPDATE": ["OLD", "NEW"], "DELETE": ["OLD"]}

_POSTGRES_INSTALLED = """
    SELECT tgname, relname, tgenabled IN ('O', 'A') FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
    WHERE starts_with(tgname, %s) AND pg_table_is_visible(tgrelid)
"""
_SQLITE_INSTALLED = "SELECT name, tbl_name, true FROM sqlite_master WHERE type = 'trigger' AND instr(name, %s) = 1"


@dataclass(frozen=True)
class StampTrigger:
    table: str
    # All of CREATE TRIGGER that follows the name.
    definition: str
    # The columns that the definition names.
    columns: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        """A changed declaration gives another name, so comparing names compares definitions."""
        digest = hashlib.sha256(self.definition.encode()).hexdigest()
        kind = "columns" if self.columns else "table"
        return f"{_PREFIX}{kind}_{digest[:16]}"


def tables_lacking_stamp_triggers() -> list[str]:
    working = {name for name, _, enabled in _installed() if enabled}
    return sorted({trigger.table for trigger in _wanted() if trigger.name not in working})


def install_stamp_triggers() -> None:
    """Safe while the index is served: it holds the lock of one table at a time, and takes the catalog's first."""
    missing = {trigger.name: trigger for trigger in _wanted()}
    unwanted_by_table = defaultdict(list)
    for name, table, enabled in _installed():
        if enabled and name in missing:
            del missing[name]
        else:
            unwanted_by_table[table].append(name)
    missing_by_table = defaultdict(list)
    for trigger in missing.values():
        missing_by_table[trigger.table].append(trigger)
    for table in sorted(unwanted_by_table.keys() | missing_by_table.keys()):
        _replace(table, old_names=unwanted_by_table[table], new=missing_by_table[table])


@transaction.atomic
def _replace(table: str, *, old_names: list[str], new: list[StampTrigger]) -> None:
    if new:
        # Nothing has told of what was written without them. This also takes the catalog's lock.
        mark_stale(CATALOG)
    for name in old_names:
        _drop(name, table)
    with connection.cursor() as cursor:
        for trigger in new:
            cursor.execute(f"CREATE TRIGGER {trigger.name} {trigger.definition}")


def drop_stamp_triggers_on_columns() -> None:
    """Neither database lets a migration freely change or remove a column that a trigger names."""
    for name, table, _ in _installed():
        if name.startswith(f"{_PREFIX}columns"):
            _drop(name, table)


def _installed() -> list[tuple[str, str, bool]]:
    """Each trigger's name and table, and whether it is enabled."""
    query = _POSTGRES_INSTALLED if connection.vendor == "postgresql" else _SQLITE_INSTALLED
    with connection.cursor() as cursor:
        cursor.execute(query, [_PREFIX])
        return list(cursor.fetchall())


def _drop(name: str, table: str) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(f'DROP TRIGGER {name} ON "{table}"')
        else:
            cursor.execute(f"DROP TRIGGER {name}")


def _wanted() -> list[StampTrigger]:
    """Those that the models declare, as far as a database that is only partly migrated can have them."""
    if _MIGRATION not in MigrationRecorder(connection).applied_migrations():
        return []
    triggers_of = _postgres_triggers if connection.vendor == "postgresql" else _sqlite_triggers
    tables = connection.introspection.table_names()
    wanted = []
    for model, pages in shown_models():
        if model._meta.db_table not in tables:
            continue
        present = _columns_present(model._meta.db_table)
        wanted += [trigger for trigger in triggers_of(model, pages) if trigger.columns <= present]
    return wanted


def _columns_present(table: str) -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute(f'SELECT * FROM "{table}" WHERE false')
        return {column[0] for column in cursor.description}


def _postgres_triggers(model: type[Model], pages: CachedPages) -> Iterator[StampTrigger]:
    table = model._meta.db_table
    renew_once = f"FOR EACH STATEMENT EXECUTE FUNCTION backplane_stale_statement('{CATALOG}')"
    yield StampTrigger(table, f'AFTER TRUNCATE ON "{table}" {renew_once}')
    for event in _events(pages):
        head = f'AFTER {event} ON "{table}"'
        columns = _columns_named(model, pages, event)
        if columns or pages.scope != CATALOG:
            condition = _condition(model, pages, event, differs="IS DISTINCT FROM")
            renew = f"EXECUTE FUNCTION backplane_stale_row('{pages.scope}', '{pages.key}')"
            yield StampTrigger(table, f"{head} FOR EACH ROW WHEN ({condition}) {renew}", columns)
        elif event == "INSERT":
            # Once for a whole statement, so a bulk load pays nothing for each row.
            yield StampTrigger(table, f"{head} {renew_once}")
        else:
            # The function looks at these rows, so that a statement that finds none takes no lock.
            yield StampTrigger(table, f"{head} REFERENCING OLD TABLE AS changed_rows {renew_once}")


def _sqlite_triggers(model: type[Model], pages: CachedPages) -> Iterator[StampTrigger]:
    table = model._meta.db_table
    for event in _events(pages):
        scopes = sorted({_sqlite_scope(pages, version) for version in _VERSIONS[event]})
        renewals = " ".join(_sqlite_renewal(scope) for scope in scopes)
        condition = _condition(model, pages, event, differs="IS NOT")
        definition = f'AFTER {event} ON "{table}" WHEN {condition} BEGIN {renewals} END'
        yield StampTrigger(table, definition, _columns_named(model, pages, event))


def _sqlite_scope(pages: CachedPages, version: str) -> str:
    if not pages.key:
        return f"'{pages.scope}'"
    # SQLite holds a UUID without its dashes.
    spans = ((1, 8), (9, 4), (13, 4), (17, 4), (21, 12))
    pieces = [f'substr({version}."{pages.key}", {start}, {length})' for start, length in spans]
    return f"'{pages.scope}:' || " + " || '-' || ".join(pieces)


def _sqlite_renewal(scope: str) -> str:
    return (
        f"INSERT INTO backplane_stamp (scope, value) VALUES ({scope}, (random() & {2**62 - 1}) + 1)"
        " ON CONFLICT (scope) DO UPDATE SET value = excluded.value;"
    )


def _events(pages: CachedPages) -> list[str]:
    return ["UPDATE"] if pages.only_updates else list(_VERSIONS)


def _condition(model: type[Model], pages: CachedPages, event: str, *, differs: str) -> str:
    """SQL that is true when the write of one row can be seen on the pages."""
    conditions = []
    for column, values in pages.only_if.items():
        listed = ", ".join(f"'{value}'" for value in values)
        conditions.append(" OR ".join(f'{version}."{column}" IN ({listed})' for version in _VERSIONS[event]))
    compared = _columns_compared(model, pages, event)
    if compared:
        conditions.append(" OR ".join(f'OLD."{column}" {differs} NEW."{column}"' for column in compared))
    return " AND ".join(f"({condition})" for condition in conditions) or "true"


def _columns_compared(model: type[Model], pages: CachedPages, event: str) -> list[str]:
    """Values are compared, since `save()` writes every column whether it has changed or not."""
    if event != "UPDATE" or not pages.except_columns:
        return []
    columns = {str(field.column) for field in model._meta.concrete_fields}
    return sorted(columns - set(pages.except_columns))


def _columns_named(model: type[Model], pages: CachedPages, event: str) -> frozenset[str]:
    named = {pages.key, *pages.only_if, *_columns_compared(model, pages, event)}
    return frozenset(named - {""})
