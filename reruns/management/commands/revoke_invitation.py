from argparse import ArgumentParser
from typing import Any
from uuid import UUID

from django.core.management import BaseCommand, CommandError

from backplane.refusal import Refusal
from reruns.invitations import revoke_invitation
from reruns.management.deciding import add_decision_options, admin_named
from reruns.models import Invitation


class Command(BaseCommand):
    help = "Stop an invitation's link from working."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("link", help="its link, or the id in it")
        add_decision_options(parser)

    def handle(self, *, link: str, admin: str | None, reason: str, **options: Any) -> None:
        address, _, _secret = link.partition("#")
        try:
            invitation = Invitation.objects.get(pk=UUID(address.rpartition("/")[2]))
        except ValueError, Invitation.DoesNotExist:
            raise CommandError("No invitation has this link or id.") from None
        try:
            revoke_invitation(invitation=invitation, actor=admin_named(admin), reason=reason)
        except Refusal as refusal:
            raise CommandError(refusal) from None
        self.stdout.write(f"Revoked the invitation for {invitation.operator}.")
