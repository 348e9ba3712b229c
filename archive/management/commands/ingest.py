import json
from argparse import ArgumentTypeError
from collections.abc import Iterator
from dataclasses import fields
from datetime import date
from itertools import tee
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from archive.ingesting import Ingested, ingest_all
from kernelindex_kit.importers.columns import ANSWERS, check_answered, parse_answers
from kernelindex_kit.importers.dates import read_date
from kernelindex_kit.importers.paths import read_path
from kernelindex_kit.importers.reading import PRECISIONS, TIMERS, Options, Reading
from kernelindex_kit.records.errors import RecordError


class Command(BaseCommand):
    help = "Publish files or folders of any known format. A file with a fault adds nothing."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
        parser.add_argument("--dry-run", action="store_true", help="say how each file is read, and publish nothing")
        parser.add_argument("--json", action="store_true", help="print the totals as JSON")
        unsaid = parser.add_argument_group("what a file may not say")
        unsaid.add_argument("--gpu", default="", help="such as 'H100 PCIe'")
        unsaid.add_argument("--unit", default="", help="such as ms, MB or GB/s")
        unsaid.add_argument("--level", type=int, help="the KernelBench level")
        unsaid.add_argument("--precision", default="", choices=PRECISIONS, help="what KernelBench was timed in")
        unsaid.add_argument("--timer", default="", choices=TIMERS, help="what took a trace's or an evaluation's times")
        unsaid.add_argument("--date", type=_date, metavar="YYYY-MM-DD", help="when it was measured")
        unsaid.add_argument(
            "--column",
            action="append",
            default=[],
            dest="columns",
            metavar="TITLE=ROLE",
            help=f"what a CSV column holds: {ANSWERS}; repeat it for more",
        )

    def handle(self, paths: list[Path], dry_run: bool, **given: Any) -> None:
        try:
            self._ingest(paths, dry_run, given)
        except KeyboardInterrupt:
            if not dry_run:
                self.stderr.write("Interrupted. Part of a file may be published: repeat the command to finish it.")
            raise

    def _ingest(self, paths: list[Path], dry_run: bool, given: dict[str, Any]) -> None:
        options = _options(paths, given)
        totals = dict.fromkeys(("added", "existing", "skipped", "errors"), 0)
        readings, reported = tee(_readings(paths, options))
        for done, reading in zip(ingest_all(readings=readings, dry_run=dry_run), reported, strict=True):
            stream = self.stderr if done.problems or given["json"] else self.stdout
            report = _report(done, reading, with_columns=dry_run or bool(done.problems))
            # Without a style, since Django would colour all that goes to stderr as an error.
            stream.write(report, style_func=str)
            totals["added"] += done.added
            totals["existing"] += done.existing
            totals["skipped"] += done.skipped.total()
            if done.problems:
                totals["errors"] += 1
        if given["json"]:
            self.stdout.write(json.dumps(totals))
        else:
            summary = "{added:,} added, {existing:,} already held, {skipped:,} skipped.".format(**totals)
            self.stdout.write(f"Dry run, so nothing was published: {summary}" if dry_run else f"In all: {summary}")
        refused = totals["errors"]
        if refused == 1:
            raise CommandError("1 file was refused.")
        if refused:
            raise CommandError(f"{refused:,} files were refused.")


def _date(text: str) -> date:
    try:
        return read_date(text)
    except RecordError as error:
        raise ArgumentTypeError(str(error)) from None


def _options(paths: list[Path], given: dict[str, Any]) -> Options:
    values = {option.name: given[option.name] for option in fields(Options)}
    try:
        values["columns"] = parse_answers(given["columns"])
        options = Options(**values)
        if options.columns:
            titles = (column.title for reading in _readings(paths, options) for column in reading.columns)
            check_answered(options.columns, titles)
    except RecordError as error:
        raise CommandError(f"--column: {error}") from None
    return options


def _readings(paths: list[Path], options: Options) -> Iterator[Reading]:
    for path in paths:
        yield from read_path(path, options)


def _report(done: Ingested, reading: Reading, *, with_columns: bool) -> str:
    lines = [str(done), *sorted(reading.remarks)]
    if with_columns:
        lines += [f"column “{column.title}”: {column.reading}" for column in reading.columns]
    return "\n  ".join(lines)
