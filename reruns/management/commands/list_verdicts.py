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
        counting = Rerun.objects.filter(run__source=source, verdict__trusted=True, verdict__overruled=False)
        reruns = list(counting.with_claims().order_by("id"))
        if not reruns:
            raise CommandError(f"No run of the source “{source}” has a verdict.")

        self.stdout.write("| run | claimed on | verdict | why |")
        self.stdout.write("|---|---|---|---|")
        totals: Counter[str] = Counter()
        for rerun in reruns:
            assert rerun.verdict
            run = rerun.run
            outcome = rerun.verdict.get_outcome_display()
            cells = [f"{run.group.operation}: {run.implementation}", str(run.group.gpu), outcome, rerun.verdict.reason]
            row = " | ".join(markdown_text(cell) for cell in cells)
            self.stdout.write(f"| {row} |")
            totals[outcome.lower()] += 1

        summary = ", ".join(f"{count:,} {outcome}" for outcome, count in totals.most_common())
        self.stdout.write(f"\nIn all: {summary}.")
