"""The page on which a member supplies a file that a run lacks."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from accounts.member import member
from accounts.visitors import require_safe_or_post
from backplane.refusal import Refusal
from reruns.supplying import MOST_MIB, name_of, named_files_of, supply_file
from runs.lookup import run_or_404
from runs.models import Run


class SupplyForm(forms.Form):
    file = forms.FileField(
        error_messages={"required": "Choose a file."},
        help_text=f"Up to {MOST_MIB} MiB. A solution’s JSON that holds the file will do.",
    )


@require_safe_or_post
@login_required
def supply(request: HttpRequest, run_id: UUID) -> HttpResponse:
    run = run_or_404(str(run_id))
    if request.method != "POST":
        return _page(request, run, SupplyForm())
    member(request).require_good_standing()
    form = SupplyForm(request.POST, request.FILES)
    if not form.is_valid():
        return _page(request, run, form, status=422)
    try:
        file, is_new = supply_file(run=run, user=member(request), upload=form.cleaned_data["file"])
    except Refusal as refusal:
        form.add_error("file", str(refusal))
        return _page(request, run, form, status=refusal.status)
    held = "Thank you. The index now holds" if is_new else "The index already held"
    messages.success(request, f"{held} this run’s {file.noun}.")
    return redirect(run)


def _page(request: HttpRequest, run: Run, form: SupplyForm, *, status: int = 200) -> HttpResponse:
    named = named_files_of(run)
    context = {
        "run": run,
        "form": form,
        "files": [(name_of(run, file), file) for file in named],
        "lacks_one": any(file.state == "not held" for file in named),
    }
    return render(request, "reruns/supply.html", context, status=status)
