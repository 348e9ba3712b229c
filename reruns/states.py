"""Moving a rerun from state to state, and telling those who wait for it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from accounts.mail import queue_mail
from backplane.links import absolute
from backplane.locks import lock_scopes
from backplane.refusal import Refusal
from backplane.wakeups import wake
from kernelindex_kit.records.job import RUN_JOB, queue_of
from reruns.models import OPEN, Rerun, Runner, State
from runs.following import tell_followers
from runs.mail import body_with_standing
from runs.models import Standing
from runs.models.runs import run_scope


@contextmanager
def locked_in_state(rerun: Rerun, *states: State) -> Iterator[None]:
    """A transaction in which `rerun` is up to date and in one of `states`. It holds its run's lock."""
    with transaction.atomic():
        lock_scopes(run_scope(rerun.run_id))
        rerun.refresh_from_db()
        if rerun.state not in states:
            raise Refusal(f"This rerun's state is “{rerun.state}”.")
        yield


def set_state(rerun: Rerun, state: State, reason: str = "") -> None:
    """Save the rerun in its new state, and queue it or tell of its end. Call it while holding its run's lock."""
    rerun.state = state
    rerun.reason = reason
    rerun.ended_at = None if state in OPEN else timezone.now()
    if state != State.RUNNING:
        rerun.nonce = ""
        rerun.leased_until = None
    if state in (State.REQUESTED, State.APPROVED):
        rerun.runner = None
    rerun.save()
    if not rerun.is_open:
        _announce_end(rerun)
    elif state == State.APPROVED and rerun.asked_for:
        # The index's own reruns are sent one at a time, by the sweep, so that people's requests can overtake them.
        send_to_queue(rerun)


def send_to_queue(rerun: Rerun) -> None:
    """Where every runner of its class polls, nobody would ever take the message off the broker."""
    last_polls = list(Runner.objects.serving(rerun.hardware_id).values_list("polled_at", flat=True))
    all_poll = last_polls and all(last_polls)
    if not all_poll:
        wake(RUN_JOB, str(rerun.id), queue=queue_of(rerun.hardware_id))


def _announce_end(rerun: Rerun) -> None:
    verdict = rerun.verdict
    subject = f"Rerun {rerun.state}: {rerun.run}"
    news = f"{verdict.get_outcome_display()}. {verdict.reason}" if verdict else rerun.reason
    if verdict and verdict.speedup:
        news += f" Speedup: {verdict.speedup_in_words}."
    # Read afresh, since the verdict may just have changed it.
    notices = Standing.objects.get(run=rerun.run_id).notices
    body = body_with_standing(subject, news, notices=notices, url=absolute(rerun.get_absolute_url()))

    concerned = set(rerun.requesters.all())
    if rerun.contestable and rerun.run.submitter:
        concerned.add(rerun.run.submitter)
    for user in concerned:
        queue_mail(user=user, subject=subject, body=body)
    if verdict:
        tell_followers(run=rerun.run, subject=subject, body=body, but=[user.pk for user in concerned])
