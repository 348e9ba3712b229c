from typing import Any

from django.core.management.commands import migrate

from backplane.stamp_triggers import drop_stamp_triggers_on_columns, install_stamp_triggers
from backplane.triggers import restore_triggers


class Command(migrate.Command):
    """Django's own, except that it leaves every trigger in place, even when a migration fails."""

    def handle(self, *args: Any, **options: Any) -> None:
        only_looks = options["plan"] or options["check_unapplied"]
        try:
            super().handle(*args, **options)
        finally:
            if not only_looks:
                restore_triggers()
                install_stamp_triggers()

    def migration_progress_callback(self, action: str, migration: Any = None, fake: bool = False) -> None:
        if action in ("apply_start", "unapply_start"):
            drop_stamp_triggers_on_columns()
        super().migration_progress_callback(action, migration, fake)
