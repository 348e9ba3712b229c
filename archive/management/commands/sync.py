from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from archive.syncing import UPSTREAMS, sync


class Command(BaseCommand):
    help = "Download public sources, check them and ingest them. Then fetch the code that their runs lack."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "sources",
            nargs="*",
            metavar="SOURCE",
            help=f"{', '.join(UPSTREAMS)}, or NAME=ADDRESS for a mirror (default: KERNELINDEX_SYNC, or else all)",
        )
        parser.add_argument(
            "--replace-attached",
            action="store_true",
            help="fetch attached references and solutions again, and use those that have changed",
        )

    def handle(self, sources: list[str], replace_attached: bool, **options: Any) -> None:
        failed = []
        for source in sources or settings.SYNC_SOURCES or UPSTREAMS:
            done = sync(source=source, replace_attached=replace_attached)
            if done.problems:
                self.stderr.write(str(done))
                failed.append(done.name)
            else:
                self.stdout.write(str(done))
        if failed:
            raise CommandError(f"The sync of {' and '.join(failed)} did not finish.")
