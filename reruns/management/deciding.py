"""For commands that make an admin's decision, which the log must credit to someone."""

from argparse import ArgumentParser

from django.core.management import CommandError

from accounts.models import User


def add_decision_options(parser: ArgumentParser) -> None:
    parser.add_argument("--admin", help="whose decision this is (default: the only admin)")
    parser.add_argument("--reason", default="Decided on the command line.", help="for the log of decisions")


def admin_named(username: str | None) -> User:
    admins = User.objects.filter(is_superuser=True, is_active=True, suspended_at=None).order_by("username")
    fitting = list(admins.filter(username=username) if username else admins)
    if len(fitting) == 1:
        return fitting[0]
    if not admins:
        raise CommandError("The index has no admin yet. `kernelindex prepare` makes one.")
    raise CommandError(f"Name one of these with --admin: {', '.join(admin.username for admin in admins)}")
