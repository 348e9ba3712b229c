"""The moderators' screen for submissions."""

from collections.abc import Callable
from functools import partial

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string

from accounts.moderation import Choice, DecisionAdmin, by_keyword
from submissions import review
from submissions.models import State, Submission

RUNS_SHOWN = 25


def _choice(action: str, label: str, write: Callable[..., None], consequence: str) -> Choice[Submission]:
    consequence += " The submitter gets your reason by mail."
    return Choice(
        slug=action,
        label=label,
        consequence=consequence,
        apply=by_keyword(write, "submission"),
        applies_to=partial(review.is_possible, action),
    )


@admin.register(Submission)
class SubmissionAdmin(DecisionAdmin[Submission]):
    list_display = ["__str__", "user", "state", "sent_at"]
    list_filter = ["state"]
    ordering = ["-sent_at"]
    search_fields = ["user__username"]
    fields = ["user", "state", "sent_at", "note", "supersedes", "contents"]
    waiting_title = "Submissions"
    choices = [
        _choice("approve", "Approve", review.approve_submission, "Its runs are published, for good."),
        _choice("decline", "Decline", review.decline_submission, "Nothing is published."),
        _choice("reopen", "Reopen", review.reopen_submission, "It waits for review again."),
        _choice("revoke", "Revoke approval", review.revoke_submission, "Its runs are retracted, with a public reason."),
        _choice("restore", "Restore approval", review.restore_submission, "Its runs are reinstated."),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Submission]:
        return Submission.objects.exclude(state=State.DRAFT).select_related("user").defer("text", "preview")

    def waiting(self) -> QuerySet[Submission]:
        return Submission.objects.filter(state=State.WAITING).defer("text", "preview").order_by("sent_at")

    def contents(self, submission: Submission) -> str:
        assert submission.preview
        runs = submission.runs.whole().order_by("pk") if submission.is_published else submission.preview["runs"]
        context = {
            "submission": submission,
            "preview": submission.preview,
            "runs": runs[:RUNS_SHOWN],
            "uploads": submission.uploads.defer("content").order_by("name"),
        }
        return render_to_string("submissions/review.html", context)
