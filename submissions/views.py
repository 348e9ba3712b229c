from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from accounts.member import member, staff_may
from backplane.paging import Page, page_of
from backplane.refusal import Refusal
from kernelindex_kit.importers.limits import MIB, MOST_UPLOAD_BYTES
from kernelindex_kit.importers.timers import UNKNOWN_TIMER_REMARK
from runs.lookup import run_or_404
from runs.models import Run
from submissions import own_runs
from submissions.column_choices import column_choices
from submissions.forms import CorrectionForm, SubmissionForm
from submissions.models import Repeats, State, Submission
from submissions.sending import claim_draft, preview_draft, save_draft, send_draft, waiting_twin, withdraw_submission

RUNS_A_PAGE = 50
form_page = require_http_methods(["GET", "HEAD", "POST"])


@form_page
def submit(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return _post_anew(request, {}) if request.user.is_authenticated else _post_signed_out(request)
    if not request.user.is_authenticated:
        return render(request, "submissions/signed_out.html")
    return _form_page(request, SubmissionForm(initial={"supersedes": request.GET.get("supersedes")}))


@form_page
def submission_page(request: HttpRequest, id: UUID) -> HttpResponse:
    if not request.user.is_authenticated:
        if request.method == "POST":
            return _post_signed_out(request, f"?continues={id}")
        return redirect_to_login(request.get_full_path())
    if unclaimed := Submission.objects.filter(pk=id, user=None).first():
        claim_draft(draft=unclaimed, user=member(request), continues=request.GET.get("continues", ""))
    if request.method == "POST" and not Submission.objects.filter(pk=id).exists():
        # The draft was discarded, or had expired, while its form was open.
        return _post_anew(request, {})
    submission = _visible(request, id)
    if request.method == "POST":
        is_own = submission.user_id == request.user.pk
        return _post(request, submission, submission.files()) if is_own else redirect(submission)
    if submission.state != State.DRAFT:
        return render(request, "submissions/submission.html", _context(request, submission))
    return _form_page(request, SubmissionForm(instance=submission))


def _post_anew(request: HttpRequest, held: Mapping[str, bytes]) -> HttpResponse:
    return _post(request, Submission(user=member(request)), held)


def _post(request: HttpRequest, draft: Submission, held: Mapping[str, bytes]) -> HttpResponse:
    """What was posted is stored before anything can refuse it."""
    form = SubmissionForm(request.POST, request.FILES, instance=draft, held=held)
    form.is_valid()
    try:
        if form.kept or draft.text.strip() or not draft._state.adding:
            save_draft(draft=draft, files=form.kept)
    except Refusal:
        # It was sent while this form was open, and can no longer change.
        return _post_anew(request, held)
    if form.errors:
        return _form_page(request, form, 422)
    sending = "send" in request.POST
    try:
        if sending and (draft.is_ready or waiting_twin(draft)):
            return _send(request, draft, form.kept)
        preview_draft(draft=draft, files=form.kept)
    except Refusal as refusal:
        form.add_error(None, str(refusal))
        return _form_page(request, form, refusal.status)
    if not draft.is_ready:
        return redirect(draft)
    if sending:
        messages.warning(request, "It has changed since its preview, so it was not sent yet.")
        return redirect(draft)
    return redirect(f"{draft.get_absolute_url()}#preview")


def _send(request: HttpRequest, draft: Submission, files: Mapping[str, bytes]) -> HttpResponse:
    waiting = send_draft(draft=draft, files=files)
    if waiting.pk != draft.pk:
        noted = " Your note is with them." if draft.note else ""
        messages.info(request, f"These files were already waiting for review, so they were not sent again.{noted}")
    return redirect(waiting)


def _post_signed_out(request: HttpRequest, query: str = "") -> HttpResponse:
    """A session can end while the form is open. What was posted waits in a draft with no owner."""
    form = SubmissionForm(request.POST, request.FILES)
    form.is_valid()
    save_draft(draft=form.instance, files=form.kept)
    return redirect_to_login(form.instance.get_absolute_url() + query)


def _form_page(request: HttpRequest, form: SubmissionForm, status: int = 200) -> HttpResponse:
    draft = form.instance
    preview = draft.preview or {}
    is_open = {
        "precision": "precision" in preview.get("missing", ()),
        "timer": UNKNOWN_TIMER_REMARK in preview.get("remarks", ()),
    }
    asked = [name for name in is_open if is_open[name] or form[name].value()]
    context = {
        "form": form,
        "unsaid": [form[name] for name in ("gpu", "unit", "level", "date", *asked)],
        "column_choices": column_choices(draft),
        "repeats_choices": Repeats.choices,
        "twin": waiting_twin(draft) if draft.is_ready else None,
        "most_mib": MOST_UPLOAD_BYTES // MIB,
        "stored": not draft._state.adding,
    }
    return render(request, "submissions/submit.html", context | _context(request, draft), status=status)


def _context(request: HttpRequest, submission: Submission) -> dict[str, Any]:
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


def _visible(request: HttpRequest, id: UUID) -> Submission:
    submission, user = get_object_or_404(Submission, pk=id), member(request)
    reviewing = submission.state != State.DRAFT and staff_may(request, "submissions.view_submission")
    if submission.user_id != user.pk and not reviewing:
        raise Http404
    return submission


@require_safe
@login_required
def uploaded_file(request: HttpRequest, id: UUID, upload_id: int) -> HttpResponse:
    upload = get_object_or_404(_visible(request, id).uploads, pk=upload_id)
    headers = {"Content-Disposition": content_disposition_header(True, upload.name)}
    return HttpResponse(bytes(upload.content), content_type="application/octet-stream", headers=headers)


@require_POST
@login_required
def withdraw(request: HttpRequest, id: UUID) -> HttpResponse:
    submission = get_object_or_404(member(request).submissions, pk=id)
    withdraw_submission(submission=submission, user=member(request))
    return redirect("/submit" if submission.state == State.DRAFT else submission)


@form_page
@login_required
def correct(request: HttpRequest, reference: str) -> HttpResponse:
    run, user = run_or_404(reference), member(request)
    own_runs.require_submitter(run, user)
    form = CorrectionForm(request.POST if request.method == "POST" else None)
    try:
        if form.is_valid():
            return _correct(request, run, form.cleaned_data)
    except Refusal as refusal:
        form.add_error(None, str(refusal))
    context = {
        "run": run,
        "form": form,
        "is_current": Run.objects.current().contains(run),
        "successors": own_runs.successors_of(run)[:RUNS_A_PAGE],
    }
    return render(request, "submissions/correct.html", context, status=422 if form.errors else 200)


def _correct(request: HttpRequest, run: Run, asked: dict[str, Any]) -> HttpResponse:
    user = member(request)
    if asked["undo"]:
        own_runs.undo_own_supersession(run=run, user=user)
    elif not asked["by"]:
        own_runs.retract_own_run(run=run, user=user, reason=asked["reason"])
    elif asked["confirmed"]:
        own_runs.supersede_own_run(run=run, by=run_or_404(asked["by"]), user=user)
    else:
        successor = run_or_404(asked["by"])
        own_runs.require_successor(run, successor)
        return render(request, "submissions/supersede.html", {"run": run, "successor": successor})
    return redirect(run)
