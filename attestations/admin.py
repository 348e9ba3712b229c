"""Reports and notes in the admin site."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.text import Truncator

from accounts.moderation import Choice, DecisionAdmin, admin_link, by_keyword
from attestations import note_triage, triage
from attestations.agreement import ratio_to_claim
from attestations.models import UNSETTLED, Note, NoteType, Report, ReportState
from kernelindex_kit.policy.figures import figure
from reruns.eligibility import why_not_rerunnable
from runs.admin import RETRACTION, TITLED, link_to_run
from runs.models import Run

_REPORTER_IS_TOLD = "The reporter is told your reason."
MOST_SHOWN = 50
_RUN_TITLE = [f"run__{related}" for related in TITLED]


def _is_unsettled(report: Report) -> bool:
    return report.is_unsettled


@admin.display(description="opening")
def _opening(post: Note | Report) -> str:
    return Truncator(post.body).chars(80)


@admin.register(Report)
class ReportAdmin(DecisionAdmin[Report]):
    confirm_template = "runs/admin_confirm.html"
    change_form_template = "attestations/admin_report.html"
    list_display = ["reference", "category", _opening, "run", "state", "created_at"]
    list_filter = ["state", "category"]
    fields = ["state", "category", "body", "evidence", "reporter", "created_at", "original"]
    ordering = ["-pk"]
    search_fields = ["=reference", "=reporter__username"]
    search_help_text = "A whole reference or username."
    waiting_title = "Reports"
    choices = [
        Choice(
            slug="investigate",
            label="Investigate",
            consequence=(
                "The run’s page says that it is disputed, and gives the report’s category and nothing else."
                f" {_REPORTER_IS_TOLD}"
            ),
            apply=by_keyword(triage.investigate_report, "report"),
            applies_to=lambda report: report.state == ReportState.OPEN,
        ),
        Choice(
            slug="rerun",
            label="Ask for a rerun",
            consequence=(
                "A controlled rerun is requested, and the run shows as disputed until you settle the report."
                f" {_REPORTER_IS_TOLD}"
            ),
            apply=by_keyword(triage.ask_for_rerun, "report"),
            applies_to=lambda report: report.is_unsettled and not why_not_rerunnable(report.run, ordered=True),
        ),
        Choice(
            slug="resolve",
            label="Resolve",
            consequence=f"The report is closed as dealt with, and the run stays as it is. {_REPORTER_IS_TOLD}",
            apply=by_keyword(triage.resolve_report, "report"),
            applies_to=_is_unsettled,
        ),
        Choice(
            slug="dismiss",
            label="Dismiss",
            consequence=f"The report is closed as unfounded. {_REPORTER_IS_TOLD}",
            apply=by_keyword(triage.dismiss_report, "report"),
            applies_to=_is_unsettled,
        ),
        Choice(
            slug="duplicate",
            label="Mark as a duplicate",
            consequence=(
                "The report is joined to an earlier one on its run."
                f" {_REPORTER_IS_TOLD} They hear what becomes of that one too."
            ),
            apply=by_keyword(triage.mark_duplicate, "report"),
            applies_to=lambda report: report.is_unsettled and triage.possible_originals(report).exists(),
            fields={
                "reference": forms.CharField(
                    label="Reference of the original",
                    required=False,
                    help_text="Left empty, it is the run’s first report, of the same category if there is one.",
                )
            },
        ),
        Choice(
            slug="retract",
            label="Retract the run",
            consequence=f"{RETRACTION} Do not name the reporter, who is told too.",
            apply=by_keyword(triage.retract_reported_run, "report"),
            applies_to=lambda report: report.is_unsettled and not report.run.retracted_at,
            permission="runs.change_run",
        ),
        Choice(
            slug="reopen",
            label="Reopen",
            consequence=(
                f"The report waits for a decision again, and no longer marks its run as disputed. {_REPORTER_IS_TOLD}"
            ),
            apply=by_keyword(triage.reopen_report, "report"),
            applies_to=lambda report: report.state not in (ReportState.OPEN, ReportState.RETRACTED),
        ),
        Choice(
            slug="reinstate",
            label="Reinstate the run",
            consequence=f"The retraction is reversed, and the reports that led to it are reopened. {_REPORTER_IS_TOLD}",
            apply=by_keyword(triage.reinstate_reported_run, "report"),
            applies_to=lambda report: report.state == ReportState.RETRACTED,
            permission="runs.change_run",
        ),
    ]

    def get_queryset(self, request: HttpRequest | None) -> QuerySet[Report]:
        return Report.objects.select_related(*_RUN_TITLE)

    def waiting(self) -> QuerySet[Report]:
        unsettled = self.get_queryset(None).filter(state__in=UNSETTLED)
        # A suspended user's report leaves the queue, unless a moderator has already taken it up.
        return unsettled.exclude(state=ReportState.OPEN, reporter__suspended_at__isnull=False).order_by("created_at")

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        report = context["original"]
        run = report.run
        context["run"] = run
        context["other_reports"] = run.reports.exclude(pk=report.pk).order_by("-pk")[:MOST_SHOWN]
        context["verdicts"] = run.verdicts.order_by("-pk")[:MOST_SHOWN]
        context["why_no_rerun"] = why_not_rerunnable(run, ordered=True)
        context["attestations"] = [(note, ratio_to_claim(note.measured_ns, run)) for note in _findings_on(run)]
        return super().render_change_form(request, context, *args, **kwargs)

    def evidence(self, report: Report) -> str:
        return _evidence_link(report.evidence_url)


@admin.register(Note)
class NoteAdmin(DecisionAdmin[Note]):
    confirm_template = "runs/admin_confirm.html"
    list_display = ["__str__", _opening, "run", "created_at", "flagged_at", "hidden_at"]
    list_filter = [("flagged_at", admin.EmptyFieldListFilter), ("hidden_at", admin.EmptyFieldListFilter)]
    fields = [
        "flags",
        "body",
        "measured",
        "gpu",
        "evidence",
        "author",
        "about",
        "parent",
        "created_at",
        "edited_at",
        "withdrawn_at",
        "hidden_at",
    ]
    ordering = ["-pk"]
    search_fields = ["=author__username"]
    search_help_text = "An author’s whole username."
    waiting_title = "Flagged notes"
    choices = [
        Choice(
            slug="hide",
            label="Hide",
            consequence="The note leaves the page, the tally and the API. Its author is told your reason.",
            apply=by_keyword(note_triage.hide_note, "note"),
            applies_to=lambda note: not note.hidden_at,
        ),
        Choice(
            slug="restore",
            label="Restore",
            consequence=(
                "The note is shown again, unless it is withdrawn or its author suspended."
                " Its author is told your reason."
            ),
            apply=by_keyword(note_triage.restore_note, "note"),
            applies_to=lambda note: note.hidden_at,
        ),
        Choice(
            slug="dismiss-flags",
            label="Dismiss the flags",
            consequence="The note stays as it is and leaves the queue.",
            apply=by_keyword(note_triage.dismiss_flags, "note"),
            applies_to=lambda note: note.flagged_at,
        ),
        Choice(
            slug="reopen-flags",
            label="Reopen the flags",
            consequence="The note goes back into the queue.",
            apply=by_keyword(note_triage.reopen_flags, "note"),
            applies_to=lambda note: note.is_visible and not note.flagged_at and note.flags.exists(),
        ),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Note]:
        return Note.objects.select_related("author", *_RUN_TITLE).defer("samples_ns")

    def waiting(self) -> QuerySet[Note]:
        return Note.objects.visible().filter(flagged_at__isnull=False).select_related("author").order_by("flagged_at")

    @admin.display(description="run")
    def about(self, note: Note) -> str:
        return link_to_run(note.run)

    def measured(self, note: Note) -> str:
        return figure(note.measured_ns) if note.measured_ns else ""

    def evidence(self, note: Note) -> str:
        return _evidence_link(note.evidence_url)

    def flags(self, note: Note) -> str:
        flags = note.flags.select_related("user").order_by("-created_at")[:MOST_SHOWN]
        if not flags:
            return ""
        return render_to_string("attestations/admin_flags.html", {"flags": flags})


def _evidence_link(url: str) -> str:
    return admin_link(url, url, typed_by_user=True) if url else ""


def _findings_on(run: Run) -> QuerySet[Note]:
    """The latest attestations that bear on a run's result. An environment note does so only if it has a time."""
    attestations = run.notes.visible().filter(parent=None)
    findings = attestations.exclude(type=NoteType.ENVIRONMENT_NOTE, measured_ns=None)
    return findings.select_related("author").defer("samples_ns").order_by("-pk")[:MOST_SHOWN]
