from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from archive.exporting import export_to


class Command(BaseCommand):
    help = "Write the whole public catalog in a form that ingest reads."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="compressed if its name ends in .zst")

    def handle(self, file: Path, **options: Any) -> None:
        if file.exists() and not file.is_file():
            raise CommandError(f"{file} is not a plain file. Name one, such as catalog.jsonl.zst.")
        try:
            runs = export_to(file)
        except OSError as error:
            raise CommandError(f"{file} cannot be written: {error.strerror}") from None
        self.stdout.write(f"Wrote {runs:,} runs to {file}.")
