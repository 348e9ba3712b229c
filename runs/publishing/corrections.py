"""Correcting the catalog without changing a record: retractions, disputes and takedowns."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from accounts.decisions import record_decision
from accounts.models import Decision, User
from backplane.refusal import Refusal
from kernelindex_kit.records.digests import text_digest
from runs.following import tell_followers
from runs.mail import body_with_standing
from runs.models import Artifact, Dispute, Run
from runs.models.runs import RELATED
from runs.publishing import dependents
from runs.publishing.copies_of_code import solutions_holding
from runs.publishing.lock import catalog_lock
from runs.publishing.standings import groups_using, refresh_groups


def retract_run(*, run: Run, actor: User, reason: str) -> None:
    """The reason is public: the run's page and its citations state it."""
    with catalog_lock():
        run.refresh_from_db(fields=["retracted_at"])
        if run.retracted_at:
            raise Refusal("This run is already retracted.")
        decision = record_decision(actor=actor, action="retract", target=run, reason=reason, as_owner=True)
        run.retracted_at = decision.made_at
        run.retraction_reason = decision.reason
        retract_runs(runs=Run.objects.filter(pk=run.pk), decision=decision)


def retract_runs(*, runs: QuerySet[Run], decision: Decision) -> None:
    """Those of `runs` that still stand, all by one decision."""
    with catalog_lock():
        runs.filter(retracted_at=None).update(retracted_at=decision.made_at, retraction_reason=decision.reason)
        retracted = runs.filter(retracted_at=decision.made_at)
        refresh_groups(_groups_resting_on_runs(retracted))
        announce_retractions(list(retracted.select_related(*RELATED)))


def announce_retractions(runs: list[Run]) -> None:
    """Call it once the retractions are stored. It settles the runs' reports, ends their reruns and tells followers."""
    if not runs:
        return
    for run in runs:
        dependents.settle_reports(run, reason=run.retraction_reason)
    dependents.cancel_reruns()
    for run in runs:
        _tell_of_retraction(run)


def _tell_of_retraction(run: Run) -> None:
    body = f"{run.title} has been retracted.\n\nReason: {run.retraction_reason}\n\n{run.permalink}"
    tell_followers(run=run, subject=f"Retracted: {run.title}", body=body)


def reinstate_run(*, run: Run, actor: User, reason: str) -> None:
    with catalog_lock():
        decision = record_decision(actor=actor, action="reinstate", target=run, reason=reason)
        if not reinstate_runs(runs=Run.objects.filter(pk=run.pk), reason=decision.reason):
            raise Refusal("This run is not retracted.")


def reinstate_runs(*, runs: QuerySet[Run], reason: str) -> int:
    with catalog_lock():
        ids = list(runs.filter(retracted_at__isnull=False).values_list("pk", flat=True))
        reinstated = Run.objects.filter(pk__among=ids)
        reinstated.update(retracted_at=None, retraction_reason="", reinstated=True)
        refresh_groups(_groups_resting_on_runs(reinstated))
        for run in reinstated.whole():
            dependents.settle_reports(run, reason=reason)
            news = f"{run.title} is no longer retracted."
            body = body_with_standing(news, notices=run.standing.notices, url=run.permalink)
            tell_followers(run=run, subject=f"Reinstated: {run.title}", body=body)
    return len(ids)


def _groups_resting_on_runs(runs: QuerySet[Run]) -> set[str]:
    """The groups whose standings change when these runs are retracted or reinstated."""
    superseded = Run.objects.filter(superseded_by__in=runs)
    return {*runs.values_list("group", flat=True), *superseded.values_list("group", flat=True)}


def set_dispute(*, run: Run, since: datetime | None, topics: str) -> None:
    """With no `since`, the run is no longer disputed."""
    with catalog_lock():
        removed, _ = Dispute.objects.filter(run=run).delete()
        if since:
            Dispute.objects.create(run=run, since=since, topics=topics)
        if removed or since:
            refresh_groups([run.group_id])


def take_down_artifact(*, artifact: Artifact, actor: User, reason: str) -> None:
    """Remove the body for good and keep the digest, so that no import brings it back."""
    with catalog_lock():
        removed = Artifact.objects.held().filter(pk=artifact.pk).update(text="", removed_at=timezone.now())
        if not removed:
            raise Refusal("This artifact is already taken down.")
        record_decision(actor=actor, action="take down", target=artifact, reason=reason)
        refresh_groups(groups_using(artifact.pk))
        for solution in solutions_holding(artifact.pk):
            take_down_artifact(artifact=solution, actor=actor, reason=reason)


def restore_artifact(*, artifact: Artifact, text: str, actor: User, reason: str) -> None:
    """Reverse a takedown. The index kept no copy, so it needs the very same file again."""
    if text_digest(text) != artifact.digest:
        raise Refusal(f"That file is {text_digest(text)}, not {artifact.digest}.", status=400)
    with catalog_lock():
        Artifact.objects.filter(pk=artifact.pk).update(text=text, removed_at=None)
        record_decision(actor=actor, action="restore", target=artifact, reason=reason)
        refresh_groups(groups_using(artifact.pk))
