from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from backplane.refusal import Refusal
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.job import read_file
from reruns.results import accept_result


class Command(BaseCommand):
    help = "Take the signed results that `kernelindex-runner run-job` wrote. Repeating it changes nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "paths", nargs="+", type=Path, metavar="PATH", help="a result, or a folder of *.result.json"
        )

    def handle(self, *, paths: list[Path], **options: Any) -> None:
        files = []
        for path in paths:
            files += sorted(path.glob("*.result.json")) if path.is_dir() else [path]
        if not files:
            raise CommandError("No *.result.json file is there.")
        refused = 0
        for file in files:
            try:
                rerun = read_file(file, lambda document: accept_result(document=document))
            except RecordError as error:
                # It names its file already.
                self.stderr.write(str(error))
                refused += 1
            except Refusal as refusal:
                self.stderr.write(f"{file}: {refusal}")
                refused += 1
            else:
                self.stdout.write(f"{file}: {rerun.verdict}")
        if refused:
            raise CommandError(f"{refused} of {len(files)} results were refused.")
