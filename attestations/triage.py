"""What moderators decide about reports and notes. Each decision is logged and told in its own transaction."""

from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.decisions import record_decision
from accounts.mail import queue_mail
from accounts.models import User
from attestations.models import UNSETTLED, Category, Note, Report, ReportState
from backplane.locks import lock_scopes
from backplane.refusal import Refusal
from reruns.requesting import request_rerun
from runs.models import Run
from runs.publishing.corrections import reinstate_run, retract_run, set_dispute
from runs.publishing.lock import catalog_lock


def investigate_report(*, report: Report, actor: User, reason: str) -> None:
    """The run shows as disputed until the report is settled or reopened."""
    _decide(report, "investigate", ReportState.INVESTIGATING, actor, reason)


def resolve_report(*, report: Report, actor: User, reason: str) -> None:
    _decide(report, "resolve", ReportState.RESOLVED, actor, reason)


def dismiss_report(*, report: Report, actor: User, reason: str) -> None:
    _decide(report, "dismiss", ReportState.DISMISSED, actor, reason)


def possible_originals(report: Report) -> QuerySet[Report]:
    """Only an earlier report can be the original, so duplicates never form a ring."""
    return Report.objects.filter(run=report.run_id, pk__lt=report.pk, original=None).order_by("pk")


@catalog_lock()
def mark_duplicate(*, report: Report, actor: User, reason: str, reference: str = "") -> None:
    """Without a `reference`, the original is the run's first report, of the same category if there is one."""
    earlier = possible_originals(report)
    if reference:
        original = earlier.filter(reference=reference.upper()).first()
    else:
        original = earlier.filter(category=report.category).first() or earlier.first()
    if not original:
        raise Refusal(f"The original must be a report on the same run, older than {report.reference} and no duplicate.")
    _decide(report, "mark duplicate", ReportState.DUPLICATE, actor, reason, original=original)
    report.duplicates.update(original=original)


@catalog_lock()
def ask_for_rerun(*, report: Report, actor: User, reason: str) -> None:
    """The report stays under investigation, to be settled when the verdict is in."""
    request_rerun(run=report.run, user=actor, ordered=True)
    _decide(report, "ask for a rerun", ReportState.INVESTIGATING, actor, reason)


def retract_reported_run(*, report: Report, actor: User, reason: str) -> None:
    with catalog_lock():
        # Deciding on several reports of one run at once, the first retraction may have settled this one.
        if not Report.objects.filter(pk=report.pk, state=ReportState.RETRACTED).exists():
            _decide(report, "retract", ReportState.RETRACTED, actor, reason)
        if Run.objects.filter(pk=report.run_id, retracted_at=None).exists():
            retract_run(run=report.run, actor=actor, reason=reason)


def reopen_report(*, report: Report, actor: User, reason: str) -> None:
    """Put it back in the queue. If it led to a retraction, that stands."""
    _decide(report, "reopen", ReportState.OPEN, actor, reason)


def reinstate_reported_run(*, report: Report, actor: User, reason: str) -> None:
    with catalog_lock():
        if Report.objects.filter(pk=report.pk, state=ReportState.RETRACTED).exists():
            reopen_report(report=report, actor=actor, reason=reason)
        if Run.objects.filter(pk=report.run_id, retracted_at__isnull=False).exists():
            reinstate_run(run=report.run, actor=actor, reason=reason)


def follow_correction(run: Run, *, reason: str) -> None:
    """A retraction settles the reports on a run's number, and a reinstatement reopens those that it settled.

    Any other report still waits, since a retracted run keeps its page and its code.
    """
    if not run.retracted_at:
        for report in run.reports.filter(state=ReportState.RETRACTED):
            _move(report, ReportState.OPEN, f"The run has been reinstated. {reason}".strip())
        return
    for report in run.reports.filter(state__in=UNSETTLED):
        if report.category in (Category.INCORRECT_RESULT, Category.COMPARABILITY):
            _move(report, ReportState.RETRACTED, reason)
        else:
            _tell_reporter(report, ReportState(report.state), f"Meanwhile the run has been retracted: {reason}")


@catalog_lock()
def _decide(
    report: Report, action: str, state: ReportState, actor: User, reason: str, original: Report | None = None
) -> None:
    decision = record_decision(actor=actor, action=action, target=report, reason=reason)
    _move(report, state, decision.reason, original)


def _move(report: Report, state: ReportState, reason: str, original: Report | None = None) -> None:
    lock_scopes(report.run.scope)
    this = Report.objects.filter(pk=report.pk)
    allowed = this.exclude(state=state) if state == ReportState.OPEN else this.filter(state__in=UNSETTLED)
    if not allowed.update(state=state, outcome=reason, decided_at=timezone.now(), original=original):
        raise Refusal(f"Another decision on {report.reference} came first. Look at it again.")
    _publish_dispute(report.run)
    _tell_reporter(report, state, reason)
    # The reason was written for one reporter, and may say who they are.
    for duplicate in report.duplicates.all():
        _tell_reporter(duplicate, state, "This is the state of the earlier report that yours was joined to.")


def _publish_dispute(run: Run) -> None:
    """The public learns only the categories of the reports under investigation, and when the first was taken up."""
    investigated = list(run.reports.filter(state=ReportState.INVESTIGATING))
    topics = sorted({report.get_category_display().lower() for report in investigated})
    since = min((report.decided_at for report in investigated if report.decided_at), default=None)
    set_dispute(run=run, since=since, topics=", ".join(topics))


def _tell_reporter(report: Report, state: ReportState, why: str) -> None:
    body = f"You reported {report.run.title}.\n\n{state.label}. {why}\n\n{settings.SITE_URL}{report.get_absolute_url()}"
    queue_mail(user=report.reporter, subject=f"Your report {report.reference}: {state.label.lower()}", body=body)


@transaction.atomic
def hide_note(*, note: Note, actor: User, reason: str) -> None:
    _moderate(note, "hide", actor, reason, hidden_at=timezone.now(), flagged_at=None)
    _tell_author(note, "hidden", reason)


@transaction.atomic
def restore_note(*, note: Note, actor: User, reason: str) -> None:
    _moderate(note, "restore", actor, reason, hidden_at=None)
    _tell_author(note, "restored", reason)


def dismiss_flags(*, note: Note, actor: User, reason: str) -> None:
    _moderate(note, "dismiss flags", actor, reason, flagged_at=None)


def reopen_flags(*, note: Note, actor: User, reason: str) -> None:
    _moderate(note, "reopen flags", actor, reason, flagged_at=timezone.now())


@transaction.atomic
def _moderate(note: Note, action: str, actor: User, reason: str, **changes: Any) -> None:
    lock_scopes(note.run.scope)
    record_decision(actor=actor, action=action, target=note, reason=reason)
    if not Note.objects.filter(pk=note.pk, hidden_at=note.hidden_at).update(**changes):
        raise Refusal("Another decision on this note came first. Look at it again.")


def _tell_author(note: Note, what: str, reason: str) -> None:
    body = f"A moderator has {what} your note on {note.run.title}.\n\nReason: {reason}\n\n{note.run.permalink}"
    queue_mail(user=note.author, subject=f"Your note was {what}", body=body)
