from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from archive.syncing import UPSTREAMS, sync


class Command(BaseCommand):
    help = "Download public sources, check them and ingest them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "sources",
            nargs="*",
            metavar="SOURCE",
            help=f"{' or '.join(UPSTREAMS)}, or NAME=ADDRESS for a mirror (default: KERNELINDEX_SYNC, or else both)",
        )

    def handle(self, sources: list[str], **options: Any) -> None:
        failed = []
        for source in sources or settings.SYNC_SOURCES or UPSTREAMS:
            done = sync(source=source)
            if done.problems:
                self.stderr.write(str(done))
                failed.append(done.name)
            else:
                self.stdout.write(str(done))
        if failed:
            raise CommandError(f"Nothing was taken from {' or '.join(failed)}.")
