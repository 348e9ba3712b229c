"""What deleting an account does to the things that it said."""

from django.db import transaction
from django.utils import timezone

from accounts.models import User
from attestations.models import ReportState
from backplane.locks import lock_scopes
from runs.models.runs import run_scope


@transaction.atomic
def erase_posts(*, user: User) -> None:
    """Empty the user's notes and reports. Others' replies stay, and so does what moderators decided."""
    lock_scopes(*{run_scope(run_id) for run_id in user.notes.values_list("run", flat=True)})
    user.notes.update(
        **dict.fromkeys(("body", "html", "gpu", "evidence_url"), ""),
        measured_ns=None,
        samples_ns=[],
        spread={},
        environment={},
        withdrawn_at=timezone.now(),
        flagged_at=None,
    )
    user.flags.all().delete()
    user.reports.filter(state=ReportState.OPEN, decided_at=None, duplicates=None).delete()
    user.reports.update(body="", evidence_url="")
