"""Filing a report. Nothing public changes until a moderator has read it."""

from django.db import transaction

from accounts.limits import count_against_limit, lock_user
from accounts.models import User
from attestations.models import UNSETTLED, Report
from runs.models import Run


@transaction.atomic
def file_report(*, run: Run, reporter: User, category: str, body: str, evidence_url: str = "") -> Report:
    """The same report, sent again before it is settled, gives the first one back."""
    lock_user(reporter)
    fields = {"run": run, "reporter": reporter, "category": category, "body": body, "evidence_url": evidence_url}
    if repeated := Report.objects.filter(**fields, state__in=UNSETTLED).first():
        return repeated
    count_against_limit(user=reporter, action="reports")
    return Report.objects.create(**fields)
