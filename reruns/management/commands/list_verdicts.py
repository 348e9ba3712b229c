from argparse import ArgumentParser
from collections import Counter
from typing import Any

from django.core.management import BaseCommand, CommandError

from kernelindex_kit.policy.markdown import markdown_text
from reruns.models import Rerun


class Command(BaseCommand):
    help = "Print the verdicts that count on a source's runs, as a Markdown table, and their totals."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("source", help="a source's slug, such as kernelbench")

    def handle(self, *, source: str, **options: Any) -> None:
        reruns = Rerun.objects.filter(run__source=source, verdict__trusted=True, verdict__overruled=False)
        rows = [
            (f"{rerun.run.group.operation}: {rerun.run.implementation}", str(rerun.run.group.gpu), verdict)
            for rerun in reruns.with_claims().order_by("id")
            if (verdict := rerun.verdict)
        ]
        if not rows:
            raise CommandError(f"No run of the source “{source}” has a verdict.")
        self.stdout.write("| run | claimed on | verdict | why |\n|---|---|---|---|")
        for run, card, verdict in rows:
            cells = (run, card, verdict.get_outcome_display(), verdict.reason)
            self.stdout.write(f"| {' | '.join(map(markdown_text, cells))} |")
        totals = Counter(verdict.get_outcome_display().lower() for *_, verdict in rows)
        self.stdout.write(f"\nIn all: {', '.join(f'{count:,} {name}' for name, count in totals.most_common())}.")
