from typing import Any

from django.core.management import BaseCommand, CommandError
from django.template.defaultfilters import pluralize

from archive.auditing import Audit

_SINGULARS = {"ranks and levels": "rank and level"}


def _counted(count: int, plural: str) -> str:
    singular = _SINGULARS.get(plural, plural.removesuffix("s"))
    return f"{count:,} {singular if count == 1 else plural}"


class Command(BaseCommand):
    help = "Hash every manifest and artifact, check every signature, and derive every rank and level again."
    requires_system_checks = []

    def handle(self, **options: Any) -> None:
        audit = Audit()
        faults = 0
        for fault in audit.faults():
            self.stdout.write(fault)
            faults += 1
        checked = ", ".join(_counted(count, what) for what, count in audit.checked.items())
        self.stdout.write(f"Checked {checked}.")
        if faults:
            raise CommandError(f"The audit found {faults:,} fault{pluralize(faults)}.")
        self.stdout.write("No faults.")
