from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from backplane.refusal import Refusal
from reruns.invitations import USUAL_DAYS, invite_runner
from reruns.management.deciding import add_decision_options, admin_named


class Command(BaseCommand):
    help = "Make a link with which one machine can register itself as a runner."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("operator", help="who controls the machine; use one name for all their machines")
        parser.add_argument("--homepage", default="", help="an address for the operator's page to link to")
        parser.add_argument("--days", type=int, default=USUAL_DAYS, help="how long it lasts (default: %(default)s)")
        parser.add_argument("--requests-only", action="store_true", help="do not keep it busy with unverified runs")
        add_decision_options(parser)

    def handle(self, **options: Any) -> None:
        try:
            invitation, link = invite_runner(
                operator=options["operator"],
                homepage=options["homepage"],
                days=options["days"],
                keep_busy=not options["requests_only"],
                actor=admin_named(options["admin"]),
                reason=options["reason"],
            )
        except Refusal as refusal:
            raise CommandError(refusal) from None
        until = f"{invitation.expires_at:%Y-%m-%d %H:%M} UTC"
        self.stdout.write(f"Send this link to {invitation.operator}, in private. It admits one machine, until {until}.")
        self.stdout.write(link)
