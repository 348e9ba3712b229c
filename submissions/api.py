"""Submitting by token, as CI does."""

from collections.abc import Iterator
from typing import TypedDict
from uuid import UUID

from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import File, Form, Router, Schema, Status, UploadedFile

from accounts.member import member
from accounts.models import Scope
from accounts.tokens import TokenAuth
from backplane.links import absolute
from backplane.refusal import Refusal
from kernelindex_kit.importers.columns import ANSWERS, check_answered
from kernelindex_kit.records.errors import Problem, RecordError
from submissions.contents import problem_in_words
from submissions.forms import SubmissionForm
from submissions.models import State, Submission
from submissions.preview import Preview
from submissions.sending import preview_draft, send_draft

router = Router(tags=["submissions"], auth=TokenAuth(Scope.SUBMIT))

_HOW_TO_ANSWER = {
    "column": f"column: send TITLE=ROLE for each such column, where ROLE is {ANSWERS}",
    "repeats": "repeats: send corrects to publish only what changed and supersede it, or separate to publish it whole",
}


# It declares the fields for the API's reference. `SubmissionForm` is what reads them.
class SubmissionFields(Schema):
    gpu: str = ""
    unit: str = ""
    level: int | None = None
    precision: str = ""
    timer: str = ""
    date: str = ""
    column: list[str] = []
    repeats: str = ""
    note: str = ""
    supersedes: str = ""
    dryRun: bool = False


class SubmissionReply(TypedDict):
    # Both are null where nothing was sent.
    id: UUID | None
    url: str | None
    state: State
    reason: str
    preview: Preview
    runIds: list[UUID]


@router.post("/submissions", response={200: SubmissionReply, 202: SubmissionReply})
def submit(
    request: HttpRequest, files: File[list[UploadedFile]], fields: Form[SubmissionFields]
) -> Status[SubmissionReply]:
    """Send result files for review (202). A dry run, or files with no new run, are only previewed (200)."""
    form = SubmissionForm(request.POST, request.FILES, instance=Submission(user=member(request)))
    if not form.is_valid():
        raise Refusal("\n".join(_form_errors(form)), status=422)

    draft = form.instance
    preview_draft(draft=draft, files=form.kept_files)
    assert draft.preview
    if causes := _preview_errors(draft, draft.preview):
        raise Refusal("\n".join(causes), status=422)
    if fields.dryRun or not draft.is_ready:
        return Status(200, _reply(draft) | {"id": None, "url": None})
    waiting = send_draft(draft=draft, files=form.kept_files)
    return Status(202, _reply(waiting))


@router.get("/submissions/{submission}", response=SubmissionReply)
def get_submission(request: HttpRequest, submission: UUID) -> SubmissionReply:
    """One of your own that was sent, with the moderator's reason and the runs that it published."""
    sent = member(request).submissions.exclude(state=State.DRAFT)
    return _reply(get_object_or_404(sent, pk=submission))


def _form_errors(form: SubmissionForm) -> Iterator[str]:
    for name, errors in form.errors.items():
        yield str(errors[0]) if name == NON_FIELD_ERRORS else f"{name}: {errors[0]}"


def _preview_errors(draft: Submission, preview: Preview) -> list[str]:
    causes = []
    for stored in preview["problems"]:
        problem = Problem(stored["cause"], stored["path"], stored["line"])
        causes.append(problem_in_words(stored["file"], problem))
    causes += [_HOW_TO_ANSWER[name] for name in preview["missing"] if name in _HOW_TO_ANSWER]
    try:
        check_answered(draft.columns, (column["title"] for column in preview["columns"]))
    except RecordError as error:
        causes.append(f"column: {error}")
    return causes


def _reply(submission: Submission) -> SubmissionReply:
    assert submission.preview
    return {
        "id": submission.id,
        "url": absolute(submission.get_absolute_url()),
        "state": State(submission.state),
        "reason": submission.reason,
        "preview": submission.preview,
        "runIds": list(submission.runs.order_by("pk").values_list("pk", flat=True)),
    }
