"""A runner with no route to the broker asks over HTTP what a message would have told it: a rerun's id."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from backplane.refusal import Refusal
from backplane.wakeups import wake
from kernelindex_kit.records.enrolment import LEAST_SECONDS_BETWEEN_POLLS
from reruns.claims import is_trusted
from reruns.leases import waiting_for
from reruns.models import Runner

# Telling whether a run is trusted takes queries, and a poll must stay short.
_MOST_LOOKED_AT = 20


def answer_poll(*, runner: Runner, hardware: str, standing_by: bool, trusted_only: bool) -> UUID | None:
    """The rerun that the runner should claim next. It never waits for one, so it holds no thread."""
    if hardware != runner.hardware:
        raise Refusal(f"This key is registered for “{runner.hardware}”, but the machine is now “{hardware}”.")
    _record_poll(runner, standing_by=standing_by)
    if standing_by or runner.paused:
        return None
    next_id = _next_trusted(runner) if trusted_only else waiting_for(runner).values_list("pk", flat=True).first()
    # `runner` is as it was before this poll. One that has just come online need not wait for the schedule.
    if not next_id and runner.keep_busy and not runner.is_online:
        wake("reruns.fill_idle_runners")
    return next_id


def _record_poll(runner: Runner, *, standing_by: bool) -> None:
    now = timezone.now()
    is_due = Q(polled_at=None) | Q(polled_at__lte=now - timedelta(seconds=LEAST_SECONDS_BETWEEN_POLLS))
    if not Runner.objects.filter(is_due, pk=runner.pk).update(polled_at=now, seen_at=now, standing_by=standing_by):
        message = f"A runner may ask for a job once in {LEAST_SECONDS_BETWEEN_POLLS} s. Do two machines share this key?"
        raise Refusal(message, status=429, retry_after=LEAST_SECONDS_BETWEEN_POLLS)


def _next_trusted(runner: Runner) -> UUID | None:
    for rerun in waiting_for(runner).filter(run__source__trusted=True)[:_MOST_LOOKED_AT]:
        if is_trusted(rerun.run):
            return rerun.pk
    return None
