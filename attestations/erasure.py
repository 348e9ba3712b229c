"""What deleting an account does to its notes, flags and reports."""

from django.db import transaction
from django.utils import timezone

from accounts.models import User
from attestations.models import ReportState
from backplane.locks import lock_scopes
from runs.models.runs import run_scope


@transaction.atomic
def erase_posts(*, user: User) -> None:
    """Empty the user's notes and reports. Others' replies stay, and so does what moderators decided."""
    scopes = {run_scope(run_id) for run_id in user.notes.values_list("run", flat=True)}
    lock_scopes(*scopes)
    user.notes.update(
        body="",
        html="",
        gpu="",
        evidence_url="",
        measured_ns=None,
        samples_ns=[],
        spread={},
        environment={},
        withdrawn_at=timezone.now(),
        flagged_at=None,
    )
    user.flags.all().delete()
    # Any other report is named by a decision or by a duplicate, so its row stays.
    untouched_reports = user.reports.filter(state=ReportState.OPEN, decided_at=None, duplicates=None)
    untouched_reports.delete()
    user.reports.update(body="", evidence_url="")
