"""What moderators decide about reports. Each decision is logged, and its mail queued, in the same transaction."""

from django.db.models import QuerySet
from django.utils import timezone

from accounts.decisions import record_decision
from accounts.mail import join_paragraphs, queue_mail
from accounts.models import User
from attestations.models import UNSETTLED, Category, Report, ReportState
from backplane.links import absolute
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
    # A duplicate has no duplicates of its own.
    report.duplicates.update(original=original)


@catalog_lock()
def ask_for_rerun(*, report: Report, actor: User, reason: str) -> None:
    """The report stays under investigation, to be settled when the verdict is in."""
    request_rerun(run=report.run, user=actor, ordered=True)
    _decide(report, "ask for a rerun", ReportState.INVESTIGATING, actor, reason)


def retract_reported_run(*, report: Report, actor: User, reason: str) -> None:
    with catalog_lock():
        # When several reports on one run are decided together, the first retracts it and may settle the others.
        if not _has_led_to_retraction(report):
            _decide(report, "retract", ReportState.RETRACTED, actor, reason)
        if Run.objects.filter(pk=report.run_id, retracted_at=None).exists():
            retract_run(run=report.run, actor=actor, reason=reason)


def reopen_report(*, report: Report, actor: User, reason: str) -> None:
    """Put it back in the queue. If it led to a retraction, that stands."""
    _decide(report, "reopen", ReportState.OPEN, actor, reason)


def reinstate_reported_run(*, report: Report, actor: User, reason: str) -> None:
    with catalog_lock():
        if _has_led_to_retraction(report):
            reopen_report(report=report, actor=actor, reason=reason)
        if Run.objects.filter(pk=report.run_id, retracted_at__isnull=False).exists():
            reinstate_run(run=report.run, actor=actor, reason=reason)


def follow_correction(run: Run, *, reason: str) -> None:
    """Bring a run's reports into line with its retraction or its reinstatement."""
    if run.retracted_at:
        _settle_reports_on_the_figure(run, reason)
    else:
        for report in run.reports.filter(state=ReportState.RETRACTED):
            _set_state(report, ReportState.OPEN, f"The run has been reinstated. {reason}".strip())


def _settle_reports_on_the_figure(run: Run, reason: str) -> None:
    """A report on anything else, such as a licence, still waits: a retracted run keeps its page and its code."""
    for report in run.reports.filter(state__in=UNSETTLED):
        if report.category in (Category.INCORRECT_RESULT, Category.COMPARABILITY):
            _set_state(report, ReportState.RETRACTED, reason)
        else:
            _tell_reporter(report, ReportState(report.state), f"Meanwhile the run has been retracted: {reason}")


def _has_led_to_retraction(report: Report) -> bool:
    """As the database has it now, which may be later than `report` was read."""
    return Report.objects.filter(pk=report.pk, state=ReportState.RETRACTED).exists()


@catalog_lock()
def _decide(
    report: Report, action: str, state: ReportState, actor: User, reason: str, original: Report | None = None
) -> None:
    decision = record_decision(actor=actor, action=action, target=report, reason=reason)
    _set_state(report, state, decision.reason, original)


def _set_state(report: Report, state: ReportState, reason: str, original: Report | None = None) -> None:
    lock_scopes(report.run.scope)
    movable = Report.objects.filter(pk=report.pk)
    if state == ReportState.OPEN:
        # A report can be reopened from any other state.
        movable = movable.exclude(state=ReportState.OPEN)
    else:
        movable = movable.filter(state__in=UNSETTLED)
    if not movable.update(state=state, outcome=reason, decided_at=timezone.now(), original=original):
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
    url = absolute(report.get_absolute_url())
    body = join_paragraphs(f"You reported {report.run.title}.", f"{state.label}. {why}", url)
    queue_mail(user=report.reporter, subject=f"Your report {report.reference}: {state.label.lower()}", body=body)
