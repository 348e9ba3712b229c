"""Admins' screens for the fleet: runners, and invitations to add one."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from accounts.decisions import record_decision
from accounts.member import member
from accounts.moderation import Choice, DecisionAdmin, ReasonForm, admin_link, by_keyword
from backplane.links import url_for
from backplane.refusal import Refusal
from reruns.invitations import MOST_DAYS, USUAL_DAYS, invite_runner, revoke_invitation
from reruns.models import Invitation, Runner
from reruns.runners import pause_runner, register_runner, revoke_runner


class OperatorForm(ReasonForm):
    operator = forms.CharField(
        help_text="Who controls the machine. Use one name for all their machines: Replicated needs two operators."
    )
    homepage = forms.CharField(required=False, help_text="Optional. The operator's public page links to it.")
    keep_busy = forms.BooleanField(required=False, initial=True, help_text="Give it unverified runs when it is idle.")

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        # The reason comes last here.
        del self.fields["reason"].widget.attrs["autofocus"]


class RegistrationForm(OperatorForm):
    name = forms.CharField()
    public_key = forms.CharField(help_text="As kernelindex-runner doctor prints it, like the hardware class.")
    hardware = forms.CharField(required=False, help_text="Leave it empty to trust another index's runner.")
    field_order = ("name", "operator", "homepage", "public_key", "hardware", "keep_busy")


class InvitationForm(OperatorForm):
    days = forms.IntegerField(initial=USUAL_DAYS, help_text=f"How long the link works, up to {MOST_DAYS}.")
    field_order = ("operator", "homepage", "days", "keep_busy")


class _AddingAdmin[M: Runner | Invitation](DecisionAdmin[M]):
    """A screen on which adding is a decision too."""

    add_form: type[OperatorForm]
    add_template: str
    add_title: str
    # Carries out a valid form, given its fields by keyword, and answers it.
    add: Callable[..., HttpResponse]

    def has_add_permission(self, request: HttpRequest) -> bool:
        """Django's own rule, which `DecisionAdmin` turns off for every other screen."""
        return admin.ModelAdmin.has_add_permission(self, request)

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = self.add_form(request.POST if request.method == "POST" else None)
        if form.is_valid():
            try:
                return self.add(request, **form.cleaned_data)
            except Refusal as refusal:
                form.add_error(None, str(refusal))
        return self.add_page(request, form=form)

    def add_page(self, request: HttpRequest, **shown: object) -> HttpResponse:
        context = {**self.admin_site.each_context(request), "opts": self.opts, "title": self.add_title, **shown}
        return TemplateResponse(request, self.add_template, context)


class RunnerAdmin(_AddingAdmin[Runner]):
    add_form = RegistrationForm
    add_template = "reruns/admin_register.html"
    add_title = "Register a runner"
    list_display = ("name", "operator", "hardware", "status", "seen_at")
    fields = (
        "name",
        "operator",
        "homepage",
        "hardware",
        "public_key",
        "status",
        "keep_busy",
        "registered_at",
        "joined_with",
        "seen_at",
    )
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

    def joined_with(self, runner: Runner) -> str:
        if not hasattr(runner, "invitation"):
            return ""
        return admin_link(url_for("admin:reruns_invitation_change", runner.invitation.pk), runner.invitation)

    @transaction.atomic
    def add(self, request: HttpRequest, *, reason: str, **details: Any) -> HttpResponse:
        runner = register_runner(**details)
        record_decision(actor=member(request), action="register", target=runner, reason=reason)
        return redirect("admin:reruns_runner_change", runner.pk)


class InvitationAdmin(_AddingAdmin[Invitation]):
    add_form = InvitationForm
    add_template = "reruns/admin_invite.html"
    add_title = "Invite a runner"
    list_display = ("operator", "status", "runner", "created_at", "expires_at")
    list_select_related = ("runner",)
    ordering = ("-created_at",)
    fields = ("operator", "homepage", "status", "runner", "keep_busy", "created_at", "expires_at")
    choices = (
        Choice[Invitation](
            slug="revoke",
            label="Revoke",
            consequence="No machine can join with its link. This cannot be undone, but you can make another.",
            apply=by_keyword(revoke_invitation, "invitation"),
            applies_to=lambda invitation: invitation.status == "open",
        ),
    )

    def add(self, request: HttpRequest, **details: Any) -> HttpResponse:
        invitation, link = invite_runner(actor=member(request), **details)
        return self.add_page(request, invitation=invitation, link=link)
