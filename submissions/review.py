"""What a moderator decides about a submission. Each decision has one that reverses it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.decisions import record_decision
from accounts.mail import join_paragraphs, queue_mail
from accounts.models import Decision, User
from backplane.links import absolute
from backplane.refusal import Refusal
from kernelindex_kit.policy.sources import COMMUNITY
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.entries import Record
from kernelindex_kit.records.errors import RecordError
from runs.models import Run
from runs.publishing.corrections import reinstate_runs, retract_runs
from runs.publishing.lock import catalog_lock
from runs.publishing.publish import publish
from runs.publishing.supersessions import supersede_runs
from submissions.contents import problem_in_words, read_contents
from submissions.filing import file_runs
from submissions.models import State, Submission


class _Step(NamedTuple):
    before: State
    after: State
    # It ends the mail's sentence, "Your submission …".
    news: str


_STEPS = {
    "approve": _Step(State.WAITING, State.APPROVED, "has been published"),
    "decline": _Step(State.WAITING, State.DECLINED, "has been declined"),
    "reopen": _Step(State.DECLINED, State.WAITING, "is waiting for review again"),
    "revoke": _Step(State.APPROVED, State.REVOKED, "is no longer approved, and its runs are retracted"),
    "restore": _Step(State.REVOKED, State.APPROVED, "is approved again, and its runs are reinstated"),
}


def is_possible(action: str, submission: Submission) -> bool:
    return submission.state == _STEPS[action].before


def approve_submission(*, submission: Submission, actor: User, reason: str) -> None:
    """The index may have changed since the preview, so the runs are filed again."""
    contents = read_contents(submission, submission.files())
    with catalog_lock():
        _decide("approve", submission, actor, reason)
        filing = file_runs(submission, contents)
        if filing.problems:
            file, problem = filing.problems[0]
            raise Refusal(f"{submission} cannot be published: {problem_in_words(file, problem)}")
        if not filing.new:
            raise Refusal(f"{submission} cannot be published: the index holds all its runs by now.")
        try:
            published = publish(_dated(filing.records()), source=COMMUNITY, submitter=submission.user)
        except RecordError as error:
            raise Refusal(f"{submission} cannot be published: {error}") from None

        submission.run_count = published.added
        submission.save(update_fields=["run_count"])
        digests = [run.bundle.run.digest for run in filing.new]
        submission.runs.set(Run.objects.filter(digest__in=digests).only("pk"))
        _supersede(filing.superseded)


def decline_submission(*, submission: Submission, actor: User, reason: str) -> None:
    with transaction.atomic():
        _decide("decline", submission, actor, reason)


def reopen_submission(*, submission: Submission, actor: User, reason: str) -> None:
    with transaction.atomic():
        if Submission.objects.filter(user=submission.user, digest=submission.digest, state=State.WAITING).exists():
            raise Refusal("The same files are already waiting for review.")
        _decide("reopen", submission, actor, reason)


def revoke_submission(*, submission: Submission, actor: User, reason: str) -> None:
    """Published runs are permanent, so they are retracted. A run that one of them superseded ranks again."""
    with catalog_lock():
        decision = _decide("revoke", submission, actor, reason)
        retract_runs(runs=_runs(submission), decision=decision)


def restore_submission(*, submission: Submission, actor: User, reason: str) -> None:
    """Only the runs that the revocation retracted come back."""
    with catalog_lock():
        submission.refresh_from_db(fields=["decided_at"])
        retracted_by_revocation = _runs(submission).filter(retracted_at=submission.decided_at)
        reinstate_runs(runs=retracted_by_revocation, reason=reason)
        _decide("restore", submission, actor, reason)


def _runs(submission: Submission) -> QuerySet[Run]:
    return Run.objects.filter(pk__in=submission.runs.values("pk"))


def _dated(records: Iterable[Record]) -> Iterator[Record]:
    """Give every run the same time of publication.

    A submission may measure one kernel several times, and only the repeats that are published with the first count.
    """
    now = timezone.now()
    for record in records:
        if isinstance(record, Bundle):
            yield replace(record, history=replace(record.history, published_at=now))
        else:
            yield record


def _supersede(superseded: dict[str, UUID]) -> None:
    runs = Run.objects.select_related("group")
    old_runs = runs.in_bulk(superseded.values())
    new_runs = runs.in_bulk(superseded.keys(), field_name="digest")
    pairs = [(old_runs[old_id], new_runs[digest]) for digest, old_id in superseded.items()]
    supersede_runs(pairs=pairs)


def _decide(action: str, submission: Submission, actor: User, reason: str) -> Decision:
    step = _STEPS[action]
    decision = record_decision(actor=actor, action=action, target=submission, reason=reason)
    unchanged = Submission.objects.filter(pk=submission.pk, state=step.before)
    outcome = {
        "state": step.after,
        "decided_at": decision.made_at,
        "reason": decision.reason,
        "own_case": decision.own_case,
    }
    if not unchanged.update(**outcome):
        raise Refusal(f"{submission} has changed meanwhile. Open it again.")
    submission.refresh_from_db(fields=list(outcome))

    assert submission.user
    subject = f"Your submission {step.news}"
    url = absolute(submission.get_absolute_url())
    body = join_paragraphs(f"{subject}.", f"Reason: {decision.reason}", url)
    queue_mail(user=submission.user, subject=subject, body=body)
    return decision
