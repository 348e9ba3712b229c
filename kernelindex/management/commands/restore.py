import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from kernelindex.backups import restore


class Command(BaseCommand):
    help = "Fill a new, empty index from a file that `backup` wrote."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="or - for standard input")

    def handle(self, *, file: Path, **options: Any) -> None:
        if str(file) == "-":
            restore(sys.stdin.buffer)
        else:
            with file.open("rb") as backup:
                restore(backup)
        self.stdout.write("Restored. Run `kernelindex prepare` next, unless `serve` will.")
