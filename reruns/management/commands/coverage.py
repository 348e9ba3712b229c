from typing import Any

from django.core.management import BaseCommand

from reruns.coverage.reading import Blocked, Counts, coverage_rows, in_all
from reruns.coverage.surveying import survey_changed_groups
from reruns.models import Coverage


class Command(BaseCommand):
    help = "Count the runs that can be rerun, for each source and GPU, and say what blocks the rest."

    def handle(self, **options: Any) -> None:
        survey_changed_groups()
        rows = coverage_rows(Coverage.objects.all())
        for row in rows:
            self.stdout.write(f"{row.source.slug} on {row.gpu.slug}: {_in_words(row.counts)}")
            self._list(row.counts.blocked)
        total = in_all(rows)
        self.stdout.write(f"In all: {_in_words(total)}")
        if total.blocked_even_with_code:
            self.stdout.write("What blocks the rest even then, with a run counted under each of its obstacles:")
            self._list(total.blocked_even_with_code)
        if total.with_code_and_inputs > total.with_code:
            self.stdout.write(f"With every recorded input too, {total.with_code_and_inputs:,} could be rerun.")

    def _list(self, blocked: list[Blocked]) -> None:
        for label, runs in blocked:
            self.stdout.write(f"  {runs:,} {label.name}")


def _in_words(counts: Counts) -> str:
    return f"{counts.now:,} of {counts.runs:,} can be rerun, and {counts.with_code:,} with all their code"
