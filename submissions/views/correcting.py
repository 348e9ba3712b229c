"""The page on which a submitter supersedes or retracts a run of their own."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts.member import member
from accounts.visitors import require_safe_or_post
from backplane.refusal import Refusal
from runs.lookup import run_or_404
from runs.models import Run
from submissions import own_runs
from submissions.forms import CorrectionForm

MOST_SUCCESSORS_SHOWN = 50


@require_safe_or_post
@login_required
def correct(request: HttpRequest, reference: str) -> HttpResponse:
    run = run_or_404(reference)
    own_runs.require_submitter(run, member(request))
    form = CorrectionForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            return _correct(request, run, form.cleaned_data)
        except Refusal as refusal:
            form.add_error(None, str(refusal))
    context = {
        "run": run,
        "form": form,
        "is_current": Run.objects.current().contains(run),
        "successors": own_runs.successors_of(run)[:MOST_SUCCESSORS_SHOWN],
    }
    return render(request, "submissions/correct.html", context, status=422 if form.errors else 200)


def _correct(request: HttpRequest, run: Run, asked: dict[str, Any]) -> HttpResponse:
    user = member(request)
    if asked["undo"]:
        own_runs.undo_own_supersession(run=run, user=user)
    elif asked["by"]:
        successor = run_or_404(asked["by"])
        if not asked["confirmed"]:
            own_runs.require_successor(run, successor)
            return render(request, "submissions/supersede.html", {"run": run, "successor": successor})
        own_runs.supersede_own_run(run=run, by=successor, user=user)
    else:
        own_runs.retract_own_run(run=run, user=user, reason=asked["reason"])
    return redirect(run)
