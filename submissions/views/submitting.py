"""The form for submitting results, and a submission's own page."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.forms import BoundField
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe

from accounts.member import member, staff_may
from accounts.visitors import require_safe_or_post
from backplane.links import url_for
from backplane.paging import Page, page_of
from backplane.refusal import Refusal
from kernelindex_kit.importers.limits import MIB, MOST_UPLOAD_BYTES
from kernelindex_kit.importers.timers import UNKNOWN_TIMER_REMARK
from submissions.column_choices import column_choices
from submissions.forms import SubmissionForm
from submissions.models import Repeats, State, Submission
from submissions.sending import (
    claim_draft,
    preview_draft,
    save_draft,
    send_draft,
    waiting_duplicate_of,
    withdraw_submission,
)

RUNS_A_PAGE = 50


@require_safe_or_post
def submit(request: HttpRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        if request.method == "POST":
            return _keep_and_sign_in(request)
        return render(request, "submissions/signed_out.html")
    if request.method == "POST":
        return _post_as_new_draft(request, stored_files={})
    form = SubmissionForm(initial={"supersedes": request.GET.get("supersedes")})
    return _form_page(request, form)


@require_safe_or_post
def submission_page(request: HttpRequest, id: UUID) -> HttpResponse:
    """A draft's page is its form. Once it is sent, the page says what has become of it."""
    if not request.user.is_authenticated:
        if request.method == "POST":
            return _keep_and_sign_in(request, continues=id)
        return redirect_to_login(request.get_full_path())

    if ownerless := Submission.objects.filter(pk=id, user=None).first():
        claim_draft(draft=ownerless, user=member(request), continues=request.GET.get("continues", ""))
    if request.method == "POST":
        return _post_to_submission(request, id)

    submission = _visible_or_404(request, id)
    if submission.state == State.DRAFT:
        return _form_page(request, SubmissionForm(instance=submission))
    return render(request, "submissions/submission.html", _submission_context(request, submission))


@require_safe
@login_required
def uploaded_file(request: HttpRequest, id: UUID, upload_id: int) -> HttpResponse:
    submission = _visible_or_404(request, id)
    upload = get_object_or_404(submission.uploads, pk=upload_id)
    headers = {"Content-Disposition": content_disposition_header(as_attachment=True, filename=upload.name)}
    return HttpResponse(bytes(upload.content), content_type="application/octet-stream", headers=headers)


@require_POST
@login_required
def withdraw(request: HttpRequest, id: UUID) -> HttpResponse:
    submission = get_object_or_404(member(request).submissions, pk=id)
    withdraw_submission(submission=submission, user=member(request))
    if submission.state == State.DRAFT:
        return redirect("submit")
    return redirect(submission)


def _post_to_submission(request: HttpRequest, id: UUID) -> HttpResponse:
    if not Submission.objects.filter(pk=id).exists():
        # The draft was discarded, or had expired, while its form was open.
        return _post_as_new_draft(request, stored_files={})
    submission = _visible_or_404(request, id)
    if submission.user_id != request.user.pk:
        return redirect(submission)
    return _post(request, submission, submission.files())


def _post_as_new_draft(request: HttpRequest, stored_files: Mapping[str, bytes]) -> HttpResponse:
    return _post(request, Submission(user=member(request)), stored_files)


def _post(request: HttpRequest, draft: Submission, stored_files: Mapping[str, bytes]) -> HttpResponse:
    """What was posted is stored before anything can refuse it."""
    form = SubmissionForm(request.POST, request.FILES, instance=draft, stored_files=stored_files)
    # Valid or not, this copies what was acceptable to the draft.
    form.full_clean()
    if form.kept_files or draft.text.strip() or draft.is_stored:
        try:
            save_draft(draft=draft, files=form.kept_files)
        except Refusal:
            # It was sent while this form was open, and can no longer change.
            return _post_as_new_draft(request, stored_files)
    if form.errors:
        return _form_page(request, form, status=422)

    try:
        return _send_or_preview(request, draft, form.kept_files)
    except Refusal as refusal:
        form.add_error(None, str(refusal))
        return _form_page(request, form, status=refusal.status)


def _send_or_preview(request: HttpRequest, draft: Submission, files: Mapping[str, bytes]) -> HttpResponse:
    wants_to_send = "send" in request.POST
    if wants_to_send and (draft.is_ready or waiting_duplicate_of(draft)):
        return _send(request, draft, files)

    preview_draft(draft=draft, files=files)
    if not draft.is_ready:
        return redirect(draft)
    if wants_to_send:
        messages.warning(request, "It has changed since its preview, so it was not sent yet.")
        return redirect(draft)
    return redirect(url_for("submission", draft.pk, fragment="preview"))


def _send(request: HttpRequest, draft: Submission, files: Mapping[str, bytes]) -> HttpResponse:
    waiting = send_draft(draft=draft, files=files)
    if waiting.pk != draft.pk:
        message = "These files were already waiting for review, so they were not sent again."
        if draft.note:
            message += " Your note is with them."
        messages.info(request, message)
    return redirect(waiting)


def _keep_and_sign_in(request: HttpRequest, continues: UUID | None = None) -> HttpResponse:
    """A session can end while the form is open. What was posted waits in a draft with no owner."""
    form = SubmissionForm(request.POST, request.FILES)
    form.full_clean()
    save_draft(draft=form.instance, files=form.kept_files)
    query = {"continues": continues} if continues else None
    return redirect_to_login(url_for("submission", form.instance.pk, query=query))


def _form_page(request: HttpRequest, form: SubmissionForm, *, status: int = 200) -> HttpResponse:
    draft = form.instance
    context = {
        **_submission_context(request, draft),
        "form": form,
        "form_url": draft.get_absolute_url() if draft.is_stored else url_for("submit"),
        "option_fields": _option_fields(form),
        "column_choices": column_choices(draft),
        "repeats_choices": Repeats.choices,
        "waiting_duplicate": waiting_duplicate_of(draft) if draft.is_ready else None,
        "most_mib": MOST_UPLOAD_BYTES // MIB,
    }
    return render(request, "submissions/submit.html", context, status=status)


def _option_fields(form: SubmissionForm) -> list[BoundField]:
    """The fields for what a file does not say. The rarer ones appear only once they are needed or filled in."""
    preview = form.instance.preview or {}
    names = ["gpu", "unit", "level", "date"]
    if "precision" in preview.get("missing", ()) or form["precision"].value():
        names.append("precision")
    if UNKNOWN_TIMER_REMARK in preview.get("remarks", ()) or form["timer"].value():
        names.append("timer")
    return [form[name] for name in names]


def _submission_context(request: HttpRequest, submission: Submission) -> dict[str, Any]:
    if submission.is_published:
        page = page_of(request, submission.runs.whole().order_by("pk"), size=RUNS_A_PAGE)
    else:
        previewed = submission.preview["runs"] if submission.preview else []
        page = Page.of(previewed, request.GET.get("page"), RUNS_A_PAGE)
    return {
        "submission": submission,
        "preview": submission.preview,
        "page": page,
        "uploads": submission.uploads.defer("content").order_by("name"),
    }


def _visible_or_404(request: HttpRequest, id: UUID) -> Submission:
    """Its owner can see a submission, and so can moderators once it is sent."""
    submission = get_object_or_404(Submission, pk=id)
    if submission.user_id == member(request).pk:
        return submission
    if submission.state != State.DRAFT and staff_may(request, "submissions.view_submission"):
        return submission
    raise Http404
