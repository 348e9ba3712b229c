"""Moving a rerun from state to state, and telling those who wait for it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from accounts.mail import queue_mail
from backplane.locks import lock_scopes
from backplane.refusal import Refusal
from backplane.wakeups import wake
from kernelindex_kit.policy.notices import in_full
from kernelindex_kit.records.job import RUN_JOB, queue_of
from reruns.models import OPEN, Rerun, State
from runs.following import tell_followers
from runs.models import Standing
from runs.models.runs import run_scope


@contextmanager
def changing(rerun: Rerun, *states: State) -> Iterator[None]:
    """A transaction in which `rerun` is up to date and in one of `states`. It holds its run's lock."""
    with transaction.atomic():
        lock_scopes(run_scope(rerun.run_id))
        rerun.refresh_from_db()
        if rerun.state not in states:
            raise Refusal(f"This rerun's state is “{rerun.state}”.")
        yield


def move(rerun: Rerun, state: State, reason: str = "") -> None:
    """Call it inside `changing`."""
    rerun.state, rerun.reason = state, reason
    rerun.ended_at = None if state in OPEN else timezone.now()
    if state != State.RUNNING:
        rerun.nonce, rerun.leased_until = "", None
    if state in (State.REQUESTED, State.APPROVED):
        rerun.runner = None
    rerun.save()
    if not rerun.is_open:
        _tell(rerun)
    elif state == State.APPROVED and rerun.asked_for:
        # The index's own reruns are sent one at a time, by the sweep, so that people's requests can overtake them.
        send_to_queue(rerun)


def send_to_queue(rerun: Rerun) -> None:
    wake(RUN_JOB, str(rerun.id), queue=queue_of(rerun.hardware_id))


def _tell(rerun: Rerun) -> None:
    verdict = rerun.verdict
    subject = f"Rerun {rerun.state}: {rerun.run}"
    news = f"{verdict.get_outcome_display()}. {verdict.reason}" if verdict else rerun.reason
    notices = Standing.objects.get(run=rerun.run_id).notices
    paragraphs = [subject, news, in_full(notices), f"{settings.SITE_URL}{rerun.get_absolute_url()}"]
    body = "\n\n".join(filter(None, paragraphs))
    concerned = set(rerun.requesters.all())
    if rerun.contestable and rerun.run.submitter:
        concerned.add(rerun.run.submitter)
    for user in concerned:
        queue_mail(user=user, subject=subject, body=body)
    if verdict:
        tell_followers(run=rerun.run, subject=subject, body=body, but=[user.pk for user in concerned])
