from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from backplane.refusal import Refusal
from reruns.runners import register_runner


class Command(BaseCommand):
    help = "Trust a runner's key, so that its results can make runs Verified. For a known key, replace its details."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--operator", required=True, help="who controls the machine")
        parser.add_argument("--homepage", default="", help="an address for the operator's page to link to")
        parser.add_argument("--key", required=True, help="its public key, from `kernelindex-runner doctor`")
        parser.add_argument(
            "--hardware", default="", help="its hardware class; leave it out for another index's runner"
        )
        parser.add_argument("--requests-only", action="store_true", help="do not keep it busy with unverified runs")

    def handle(self, *, name: str, operator: str, key: str, hardware: str, requests_only: bool, **options: Any) -> None:
        try:
            runner = register_runner(
                name=name,
                operator=operator,
                public_key=key,
                hardware=hardware,
                keep_busy=not requests_only,
                homepage=options["homepage"],
            )
        except Refusal as refusal:
            raise CommandError(refusal) from None
        self.stdout.write(f"Registered {runner}, operated by {runner.credit}, for {hardware or 'imported results'}.")
