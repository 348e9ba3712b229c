"""Triggers by which the database itself refuses to change or delete rows.

A migration declares them with `immutable`, once. SQLite drops a table's triggers whenever a later migration rebuilds
the table, so `migrate` ends by putting back any that are missing.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db import connection, migrations, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

_POSTGRES_TRIGGERS = """
    SELECT tgname, ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = tgrelid AND attnum = ANY(tgattr))
    FROM pg_trigger WHERE tgrelid = to_regclass(%s) AND tgenabled IN ('O', 'A')
"""
_SQLITE_TRIGGERS = "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = %s"


@dataclass(frozen=True)
class Triggers:
    """No row of `table` can be deleted, and none of `columns` can change.

    The trigger `kept` refuses such an UPDATE, `permanent` a DELETE, and on PostgreSQL `whole` a TRUNCATE.
    """

    table: str
    columns: tuple[str, ...]

    def are_in_place(self) -> bool:
        if connection.vendor == "postgresql":
            columns_by_trigger = dict(_fetch(_POSTGRES_TRIGGERS, self.table))
            has_all_three = columns_by_trigger.keys() >= {"kept", "permanent", "whole"}
            return has_all_three and set(columns_by_trigger["kept"]) == set(self.columns)
        installed = {statement for (statement,) in _fetch(_SQLITE_TRIGGERS, self.table)}
        return installed.issuperset(self._creations())

    def create(self) -> None:
        self.drop()
        _execute(self._creations())

    def drop(self) -> None:
        if connection.vendor == "postgresql":
            _execute([f"DROP FUNCTION IF EXISTS {self.table}_refuse CASCADE"])
        else:
            _execute([f"DROP TRIGGER IF EXISTS {self.table}_{name}" for name in ("kept", "permanent")])

    def _creations(self) -> list[str]:
        table = self.table
        names = ", ".join(self.columns)
        refusal = f"'Rows of {table} are permanent'"
        if connection.vendor == "postgresql":
            differs = " OR ".join(f"OLD.{name} IS DISTINCT FROM NEW.{name}" for name in self.columns)
            refuse = f"EXECUTE FUNCTION {table}_refuse()"
            return [
                f"CREATE FUNCTION {table}_refuse() RETURNS trigger LANGUAGE plpgsql AS"
                f" $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = {refusal}; END $$",
                f"CREATE TRIGGER kept BEFORE UPDATE OF {names} ON {table} FOR EACH ROW WHEN ({differs}) {refuse}",
                f"CREATE TRIGGER permanent BEFORE DELETE ON {table} FOR EACH ROW {refuse}",
                f"CREATE TRIGGER whole BEFORE TRUNCATE ON {table} {refuse}",
            ]
        differs = " OR ".join(f"OLD.{name} IS NOT NEW.{name}" for name in self.columns)
        refuse = f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
        return [
            f"CREATE TRIGGER {table}_kept BEFORE UPDATE OF {names} ON {table} WHEN {differs} {refuse}",
            f"CREATE TRIGGER {table}_permanent BEFORE DELETE ON {table} {refuse}",
        ]


class _Declaration(migrations.RunPython):
    def __init__(self, triggers: Triggers) -> None:
        super().__init__(lambda *_: triggers.create(), lambda *_: triggers.drop())
        self.triggers = triggers


def immutable(table: str, *columns: str) -> migrations.RunPython:
    """The migration step that declares a table's triggers. A later one for the same table replaces it."""
    return _Declaration(Triggers(table, columns))


def missing_triggers() -> list[Triggers]:
    """Those that the applied migrations declare and the database lacks, in whole or in part."""
    applied = MigrationRecorder(connection).applied_migrations()
    declared = {triggers.table: triggers for migration, triggers in _declarations() if migration in applied}
    return [triggers for triggers in declared.values() if not triggers.are_in_place()]


def restore_triggers() -> None:
    for triggers in missing_triggers():
        with transaction.atomic():
            triggers.create()


@cache
def _declarations() -> list[tuple[Any, Triggers]]:
    """Each with the app and name of its migration. An app's migrations are numbered in the order that they apply."""
    migrations_by_name = MigrationLoader(None).disk_migrations
    declarations = []
    for name in sorted(migrations_by_name):
        for step in migrations_by_name[name].operations:
            if isinstance(step, _Declaration):
                declarations.append((name, step.triggers))
    return declarations


def _fetch(query: str, table: str) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(query, [table])
        return list(cursor.fetchall())


def _execute(statements: list[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
