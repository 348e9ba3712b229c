import json
from argparse import ArgumentParser
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import transaction
from django.template.defaultfilters import pluralize

from backplane.links import url_for
from backplane.refusal import Refusal
from reruns.leases import claim_job, waiting_for
from reruns.models import Runner


class Command(BaseCommand):
    help = "Lease approved reruns to a runner that has no network, and write a file for each."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("runner", help="a registered runner's name or public key")
        parser.add_argument("folder", type=Path)
        parser.add_argument("--most", type=int, default=100, help="how many jobs (default: %(default)s)")
        parser.add_argument("--days", type=int, default=7, help="how long their leases last (default: %(default)s)")

    def handle(self, *, runner: str, folder: Path, most: int, days: int, **options: Any) -> None:
        if not (0 < most <= 100_000 and 0 < days <= 365):
            raise CommandError("--most must be from 1 to 100000, and --days from 1 to 365.")
        chosen = _runner_named(runner)
        written = 0
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for rerun in waiting_for(chosen)[:most]:
                # Inside the transaction, so that a file that cannot be written leaves no lease behind.
                with transaction.atomic(), suppress(Refusal):
                    job = claim_job(rerun=rerun, runner=chosen, lease=timedelta(days=days))
                    # Ids sort in the order of queueing, and the slug lets a shell pattern pick jobs.
                    name = f"{job.id}.{rerun.run.implementation.slug[:150]}.job.json"
                    (folder / name).write_text(json.dumps(job.document))
                    written += 1
        except OSError as error:
            raise CommandError(f"{error}. {written} jobs were written before it.") from None
        self.stdout.write(f"Wrote {written} job{pluralize(written)} to {folder}, leased for {days} days.")


def _runner_named(name_or_key: str) -> Runner:
    active = Runner.objects.trusted().filter(paused=False)
    fitting = [runner for runner in active if name_or_key in (runner.name, runner.public_key)]
    if len(fitting) != 1:
        raise CommandError(
            f"“{name_or_key}” fits {len(fitting)} active runners. Name one by its public key, from {url_for('reruns')}."
        )
    return fitting[0]
