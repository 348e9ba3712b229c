"""Moderators' screens: reruns to approve, verdicts to review, and runners."""

from typing import Any

import orjson
from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse

from accounts.decisions import record_decision
from accounts.member import member
from accounts.moderation import Choice, DecisionAdmin, ReasonForm, admin_link, by_keyword
from backplane.refusal import Refusal
from reruns import approval
from reruns.claims import claim_of, is_reference_vouched_for
from reruns.models import Rerun, Runner, State
from reruns.results import review_verdict
from reruns.runners import pause_runner, register_runner, revoke_runner
from runs.admin import link_to_run
from runs.highlighting import highlighted
from runs.models import Run, Verdict


def _embedded_files(text: str) -> list[tuple[str, str]]:
    """The name and code of each file inside a definition or a solution, whose JSON has put each on one line."""
    try:
        document = orjson.loads(text)
        if "reference" in document:
            return [("the reference", str(document["reference"]))]
        return [(file["path"], str(file["content"])) for file in document["sources"]]
    except orjson.JSONDecodeError, KeyError, TypeError:
        return []


def _code(run: Run) -> str:
    """Every file in full: a moderator approves what will run, so none of it is cut short."""
    files = []
    for file in claim_of(run).files:
        files.append((f"{file.role}: {file.file_name}", highlighted(file.text, file.file_name)))
        for name, code in _embedded_files(file.text):
            files.append((f"{name} in {file.file_name}", highlighted(code, "code.py")))
    context = {"run": run, "files": files, "vouched": is_reference_vouched_for(run)}
    return render_to_string("reruns/admin_code.html", context)


@admin.register(Rerun)
class RerunAdmin(DecisionAdmin[Rerun]):
    confirm_template = "runs/admin_confirm.html"
    waiting_title = "Reruns to approve"
    list_display = ("__str__", "state", "runner", "requested_at")
    list_filter = ("state",)
    ordering = ("-id",)
    fields = ("claim", "state", "reason", "hardware", "asked_by", "requested_at", "runner", "lost_leases", "code")
    choices = (
        Choice[Rerun](
            slug="approve",
            label="Approve",
            consequence=(
                "This code will run on a runner, in its sandbox, and its reference will decide what counts as correct."
            ),
            apply=by_keyword(approval.approve_rerun, "rerun"),
            applies_to=lambda rerun: rerun.state == State.REQUESTED,
        ),
        Choice[Rerun](
            slug="decline",
            label="Decline",
            consequence="The reason is public. Users cannot ask for this run again unless the rerun is reopened.",
            apply=by_keyword(approval.decline_rerun, "rerun"),
            applies_to=lambda rerun: rerun.state == State.REQUESTED,
        ),
        Choice[Rerun](
            slug="cancel",
            label="Cancel the rerun",
            consequence="Its runner stops, and a result that still arrives changes nothing. The reason is public.",
            apply=by_keyword(approval.cancel_rerun, "rerun"),
            applies_to=lambda rerun: rerun.is_open,
        ),
        Choice[Rerun](
            slug="reopen",
            label="Reopen",
            consequence="It starts again as a request. Untrusted code needs approval again.",
            apply=by_keyword(approval.reopen_rerun, "rerun"),
            applies_to=lambda rerun: rerun.state in approval.REOPENABLE,
        ),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Rerun]:
        return Rerun.objects.with_claims().order_by("-id")

    def waiting(self) -> QuerySet[Rerun]:
        return Rerun.objects.with_claims().filter(state=State.REQUESTED).order_by("id")

    def claim(self, rerun: Rerun) -> str:
        return link_to_run(rerun.run)

    def asked_by(self, rerun: Rerun) -> str:
        names = [user.username for user in rerun.requesters.all()]
        return ", ".join(names) or "the index"

    def code(self, rerun: Rerun) -> str:
        return _code(rerun.run)


def _is_contestable(verdict: Verdict) -> bool:
    return hasattr(verdict, "rerun") and verdict.rerun.contestable


@admin.register(Verdict)
class VerdictAdmin(DecisionAdmin[Verdict]):
    confirm_template = "runs/admin_confirm.html"
    waiting_title = "Runs found incorrect, far slower or mismatched"
    list_display = ("__str__", "operator", "decided_at", "trusted", "overruled")
    list_filter = ("outcome", "overruled")
    list_select_related = ("run__group__operation", "run__group__gpu", "run__implementation")
    fields = ("claim", "outcome", "reason", "evidence", "operator", "decided_at", "trusted", "overruled", "code")
    choices = (
        Choice[Verdict](
            slug="uphold",
            label="Uphold",
            consequence=(
                "The verdict counts, and leaves the list of what waits. A run found incorrect or refuted is not ranked."
            ),
            apply=by_keyword(review_verdict, "verdict", overruled=False),
            applies_to=lambda verdict: _is_contestable(verdict) and (verdict.overruled or not verdict.rerun.reviewed),
        ),
        Choice[Verdict](
            slug="overrule",
            label="Overrule",
            consequence=(
                "The verdict stays on show and stops counting. The run's rank and level follow from its other verdicts."
            ),
            apply=by_keyword(review_verdict, "verdict", overruled=True),
            applies_to=lambda verdict: _is_contestable(verdict) and not verdict.overruled,
        ),
    )

    def waiting(self) -> QuerySet[Verdict]:
        unreviewed = Verdict.objects.counting().filter(rerun__contestable=True, rerun__reviewed=False)
        return unreviewed.select_related(*self.list_select_related).order_by("pk")

    def claim(self, verdict: Verdict) -> str:
        return link_to_run(verdict.run)

    def evidence(self, verdict: Verdict) -> str:
        return admin_link(verdict.rerun.get_absolute_url(), verdict.rerun)

    def code(self, verdict: Verdict) -> str:
        return _code(verdict.run)


class RegistrationForm(ReasonForm):
    name = forms.CharField()
    operator = forms.CharField(help_text="Who controls the machine. Replicated needs two operators.")
    public_key = forms.CharField(help_text="As kernelindex-runner doctor prints it, like the hardware class.")
    hardware = forms.CharField(required=False, help_text="Leave it empty to trust another index's runner.")
    keep_busy = forms.BooleanField(required=False, initial=True, help_text="Give it unverified runs when it is idle.")
    field_order = ("name", "operator", "public_key", "hardware", "keep_busy")


@admin.register(Runner)
class RunnerAdmin(DecisionAdmin[Runner]):
    list_display = ("name", "operator", "hardware", "status", "seen_at")
    fields = ("name", "operator", "hardware", "public_key", "status", "keep_busy", "registered_at", "seen_at")
    choices = (
        Choice[Runner](
            slug="pause",
            label="Pause",
            consequence="It finishes the job in hand and gets no other. Its verdicts still count.",
            apply=by_keyword(pause_runner, "runner", paused=True),
            applies_to=lambda runner: runner.trusted and not runner.paused,
        ),
        Choice[Runner](
            slug="resume",
            label="Resume",
            consequence="It gets jobs again.",
            apply=by_keyword(pause_runner, "runner", paused=False),
            applies_to=lambda runner: runner.paused,
        ),
        Choice[Runner](
            slug="revoke",
            label="Revoke",
            consequence=(
                "Every verdict that its key ever signed stops counting, and its own measurements leave the rankings."
            ),
            apply=by_keyword(revoke_runner, "runner", revoked=True),
            applies_to=lambda runner: not runner.revoked_at,
        ),
        Choice[Runner](
            slug="reinstate",
            label="Reinstate",
            consequence="Every verdict that its key signed counts again, if it is registered here.",
            apply=by_keyword(revoke_runner, "runner", revoked=False),
            applies_to=lambda runner: runner.revoked_at,
        ),
    )

    def has_add_permission(self, request: HttpRequest) -> bool:
        """Django's own rule, which `DecisionAdmin` turns off for every other screen."""
        return admin.ModelAdmin.has_add_permission(self, request)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = RegistrationForm(request.POST if request.method == "POST" else None)
        if form.is_valid():
            reason = form.cleaned_data.pop("reason")
            try:
                with transaction.atomic():
                    runner = register_runner(**form.cleaned_data)
                    record_decision(actor=member(request), action="register", target=runner, reason=reason)
            except Refusal as refusal:
                form.add_error(None, str(refusal))
            else:
                return redirect("admin:reruns_runner_change", runner.pk)
        context = {
            **self.admin_site.each_context(request),
            "opts": self.opts,
            "title": "Register a runner",
            "form": form,
        }
        return TemplateResponse(request, "reruns/admin_register.html", context)
