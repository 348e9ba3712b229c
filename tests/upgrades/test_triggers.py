from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, connection, models, transaction

from accounts.models import User
from backplane.stamp_triggers import (
    drop_stamp_triggers_on_columns,
    install_stamp_triggers,
    tables_lacking_stamp_triggers,
)
from runs.models import Protocol, Run
from runs.publishing.lock import catalog_lock
from tests.records import make_run
from tests.writers import on_its_own_connection, wait_for_a_waiting_writer

pytestmark = pytest.mark.django_db(transaction=True)


def assert_permanent(model, **change):
    with pytest.raises(IntegrityError, match="permanent"), transaction.atomic():
        model.objects.update(**change)
    with pytest.raises(IntegrityError, match="permanent"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {model._meta.db_table}")


@pytest.mark.parametrize("command", ["migrate", "prepare"])
def test_a_table_that_a_migration_has_rebuilt_has_its_triggers_afterwards(command):
    make_run()
    column = models.IntegerField(default=1)
    column.set_attributes_from_name("added")
    column.model = Protocol
    with connection.schema_editor() as editor:
        editor.add_field(Protocol, column)
    with connection.schema_editor() as editor:
        editor.remove_field(Protocol, column)
    call_command(command, verbosity=0)
    assert_permanent(Protocol, text="{}")


def test_the_triggers_are_restored_even_when_a_migration_fails(monkeypatch):
    make_run()
    lose_a_trigger()
    monkeypatch.setattr("django.db.migrations.executor.MigrationExecutor.migrate", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        call_command("migrate", verbosity=0)
    assert_permanent(Run, value=1)


def test_audit_reports_a_missing_trigger_until_prepare_restores_it(capsys):
    make_run()
    lose_a_trigger()
    with pytest.raises(CommandError, match="1 fault"):
        call_command("audit")
    assert "table runs_run: lacks a trigger" in capsys.readouterr().out
    call_command("prepare")
    call_command("audit")
    assert_permanent(Run, value=1)


def lose_a_trigger():
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("ALTER TABLE runs_run DISABLE TRIGGER kept")
        else:
            cursor.execute("DROP TRIGGER runs_run_kept")


def test_putting_triggers_back_does_not_deadlock_with_a_writer_of_the_catalog():
    make_run()
    drop_stamp_triggers_on_columns()
    with ThreadPoolExecutor(1) as pool, catalog_lock():
        installing = pool.submit(on_its_own_connection, install_stamp_triggers)
        wait_for_a_waiting_writer()
        # On PostgreSQL, creating this table's trigger keeps its writers out.
        User.objects.update(suspended_at=None)
    installing.result()
    assert tables_lacking_stamp_triggers() == []
