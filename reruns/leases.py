"""A runner's hold on a job. It lives in the database, because a broker can lose or repeat a message."""

import secrets
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from backplane.refusal import Refusal
from kernelindex_kit.records.job import Job
from reruns.claims import claim_of, is_trusted, why_not_measurable
from reruns.eligibility import cooling_off
from reruns.models import LEASE, Rerun, RerunQuerySet, Runner, State
from reruns.states import locked_in_state, set_state

MOST_LOST_LEASES = 3


def waiting_for(runner: Runner) -> RerunQuerySet:
    """The approved reruns that this runner may take, in the order of the queue."""
    judged_lately = cooling_off().filter(run=OuterRef("run"), verdict__operator=runner.operator)
    approved = Rerun.objects.filter(state=State.APPROVED, hardware=runner.hardware)
    return approved.filter(Q(ordered=True) | ~Exists(judged_lately)).in_queue_order()


def claim_job(*, rerun: Rerun, runner: Runner, lease: timedelta = LEASE) -> Job:
    """Lease a rerun to a runner. One whose run can no longer be measured is cancelled instead."""
    with locked_in_state(rerun, State.APPROVED):
        if not Runner.objects.serving(rerun.hardware_id).contains(runner):
            raise Refusal(f"This runner is {runner.status}, or does not serve {rerun.hardware}.")
        if not waiting_for(runner).contains(rerun):
            raise Refusal("This runner's operator has judged the run too recently.")
        obstacle = why_not_measurable(rerun.run)
        if not obstacle:
            rerun.runner = runner
            rerun.nonce = secrets.token_hex(16)
            rerun.leased_until = timezone.now() + lease
            set_state(rerun, State.RUNNING)
            return Job(str(rerun.id), rerun.nonce, is_trusted(rerun.run), claim_of(rerun.run))
        set_state(rerun, State.CANCELLED, obstacle)
    # Raised outside the transaction, which would otherwise undo the cancellation.
    raise Refusal(obstacle)


def record_heartbeat(*, runner: Runner, nonce: str, standing_by: bool = False) -> bool:
    """Renews the lease with this nonce, and says whether the runner still holds it."""
    now = timezone.now()
    its_row = Runner.objects.filter(pk=runner.pk)
    if not nonce:
        # Between jobs, only a runner that listens to the broker sends heartbeats.
        its_row.update(seen_at=now, standing_by=standing_by, polled_at=None)
        return False
    its_row.update(seen_at=now, standing_by=False)
    leased = runner.reruns.filter(state=State.RUNNING, nonce=nonce)
    return bool(leased.update(leased_until=now + LEASE))


def record_download(*, runner: Runner, job_id: UUID) -> bool:
    """Renews the lease on a job that the runner is still receiving, and whose nonce it therefore lacks."""
    now = timezone.now()
    Runner.objects.filter(pk=runner.pk).update(seen_at=now, standing_by=False)
    leased = runner.reruns.filter(state=State.RUNNING, pk=job_id)
    # An exported job's lease is for days, and must not be cut short.
    return bool(leased.filter(leased_until__lte=now + LEASE).update(leased_until=now + LEASE))


def require_lease(rerun: Rerun, runner: Runner, nonce: str) -> None:
    if rerun.runner_id != runner.pk or rerun.nonce != nonce:
        raise Refusal("This runner holds no lease on the job with that nonce.")


def fail_job(*, rerun: Rerun, runner: Runner, nonce: str, reason: str) -> None:
    """End a job for the runner's own trouble, which says nothing about the kernel."""
    with locked_in_state(rerun, State.RUNNING):
        require_lease(rerun, runner, nonce)
        set_state(rerun, State.FAILED, reason)


def hand_back_job(*, rerun: Rerun, runner: Runner, nonce: str) -> None:
    """Put a job back in its place in the queue. Nothing went wrong, so it counts as no lost lease."""
    with locked_in_state(rerun, State.RUNNING):
        require_lease(rerun, runner, nonce)
        set_state(rerun, State.APPROVED)


def end_leases(leased: RerunQuerySet) -> None:
    """Put these reruns back in the queue. One that has lost too many leases fails instead."""
    for rerun in leased.filter(state=State.RUNNING):
        # Since the list was read, its result may have come in, or a heartbeat may have renewed its lease.
        with suppress(Refusal), locked_in_state(rerun, State.RUNNING):
            if not leased.contains(rerun):
                continue
            rerun.lost_leases += 1
            if rerun.lost_leases > MOST_LOST_LEASES:
                set_state(rerun, State.FAILED, f"Its runner fell silent {rerun.lost_leases} times.")
            else:
                set_state(rerun, State.APPROVED)
