"""A runner's hold on a job. It lives in the database, because a broker can lose or repeat a message."""

import secrets
from contextlib import suppress
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from backplane.refusal import Refusal
from kernelindex_kit.records.job import Job
from reruns.claims import claim_of, is_trusted, why_not_measurable
from reruns.models import LEASE, Rerun, RerunQuerySet, Runner, State
from reruns.requesting import cooling_off
from reruns.states import changing, move

MOST_LOST_LEASES = 3


def waiting_for(runner: Runner) -> RerunQuerySet:
    """The approved reruns that this runner may take, in turn."""
    judged = cooling_off().filter(run=OuterRef("run"), verdict__operator=runner.operator)
    approved = Rerun.objects.filter(state=State.APPROVED, hardware=runner.hardware)
    return approved.filter(Q(ordered=True) | ~Exists(judged)).in_turn()


def claim_job(*, rerun: Rerun, runner: Runner, lease: timedelta = LEASE) -> Job:
    with changing(rerun, State.APPROVED):
        if not Runner.objects.serving(rerun.hardware_id).contains(runner):
            raise Refusal(f"This runner is {runner.status}, or does not serve {rerun.hardware}.")
        if not waiting_for(runner).contains(rerun):
            raise Refusal("This runner's operator has judged the run too recently.")
        if not (obstacle := why_not_measurable(rerun.run)):
            rerun.runner, rerun.nonce, rerun.leased_until = runner, secrets.token_hex(16), timezone.now() + lease
            move(rerun, State.RUNNING)
            return Job(str(rerun.id), rerun.nonce, is_trusted(rerun.run), claim_of(rerun.run))
        move(rerun, State.CANCELLED, obstacle)
    raise Refusal(obstacle)


def record_heartbeat(*, runner: Runner, nonce: str) -> bool:
    """Renews the lease with this nonce, and says whether the runner still holds it."""
    now = timezone.now()
    Runner.objects.filter(pk=runner.pk).update(seen_at=now)
    return bool(nonce and runner.reruns.filter(state=State.RUNNING, nonce=nonce).update(leased_until=now + LEASE))


def require_lease(rerun: Rerun, runner: Runner, nonce: str) -> None:
    if (rerun.runner_id, rerun.nonce) != (runner.pk, nonce):
        raise Refusal("This runner holds no lease on the job with that nonce.")


def fail_job(*, rerun: Rerun, runner: Runner, nonce: str, reason: str) -> None:
    """The runner's own trouble, which says nothing about the kernel."""
    with changing(rerun, State.RUNNING):
        require_lease(rerun, runner, nonce)
        move(rerun, State.FAILED, reason)


def take_back(leased: RerunQuerySet) -> None:
    """End the leases on these reruns."""
    for rerun in leased.filter(state=State.RUNNING):
        with suppress(Refusal), changing(rerun, State.RUNNING):
            if leased.contains(rerun):
                rerun.lost_leases += 1
                if rerun.lost_leases > MOST_LOST_LEASES:
                    move(rerun, State.FAILED, f"Its runner fell silent {rerun.lost_leases} times.")
                else:
                    move(rerun, State.APPROVED)
