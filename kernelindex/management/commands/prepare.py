import secrets
from typing import Any

from allauth.account.models import EmailAddress
from django.conf import settings
from django.core.management import BaseCommand
from django.db import transaction

from accounts.models import User
from accounts.staff import moderators_group
from kernelindex.upgrading import upgrade
from runs.models import Run
from runs.publishing.publish import publish
from runs.starter import starter_bundles


class Command(BaseCommand):
    help = "Upgrade the index, and give an empty one its starter records and first admin. Repeating it changes nothing."

    def handle(self, **options: Any) -> None:
        upgrade(self.stdout.write)
        moderators_group()
        if not Run.objects.exists():
            published = publish(starter_bundles())
            self.stdout.write(f"Published {published.added} starter records.")
        if not User.objects.exists():
            password = secrets.token_urlsafe(12)
            with transaction.atomic():
                admin = User.objects.create_superuser("admin", settings.ADMIN_EMAIL, password)
                EmailAddress.objects.create(user=admin, email=admin.email, verified=True, primary=True)
            self.stdout.write(f"Sign in as admin with the password {password}\nIt is not shown again.")
