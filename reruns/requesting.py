"""Asking for a rerun, and what requesters and moderators can decide about it."""

from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from accounts.decisions import record_decision
from accounts.limits import count_against_limit, lock_user
from accounts.models import User
from backplane.locks import lock_scopes
from backplane.prepared import prepared
from backplane.refusal import Refusal
from kernelindex_kit.policy.evidence import CONCLUSIVE
from kernelindex_kit.policy.verdict import why_unmatchable
from reruns.claims import is_trusted, why_not_measurable
from reruns.models import OPEN, Rerun, RerunQuerySet, Runner, State
from reruns.states import changing, move
from runs.models import Run, Verdict

# Without it, anyone could ask again and again until a measurement was lucky.
COOLING_OFF = timedelta(days=30)
MOST_OPEN = 25
REOPENABLE = (State.DECLINED, State.CANCELLED, State.FAILED)

_history = prepared(lambda run: Rerun.objects.filter(run=run).values_list("state", "reason"))


def cooling_off() -> RerunQuerySet:
    """The recent conclusive reruns, each of which keeps its operator from measuring its run again."""
    conclusive = Verdict.objects.counting().filter(pk=OuterRef("verdict"), outcome__in=CONCLUSIVE)
    return Rerun.objects.filter(Exists(conclusive), ended_at__gt=timezone.now() - COOLING_OFF)


def why_not_rerunnable(run: Run, *, ordered: bool = False) -> str:
    """A sentence, or "" when a rerun can be asked for. A moderator's request is `ordered`, and does not cool off."""
    if reason := why_not_measurable(run) or why_unmatchable(run.group.environment.manifest.spec["hardware"]):
        return reason
    history = dict(_history(run.pk))
    if ordered or not history or history.keys() & OPEN:
        return ""
    if State.DECLINED in history:
        return f"A moderator declined to run this code: {history[State.DECLINED]}"
    recent = dict(cooling_off().filter(run=run).order_by("ended_at").values_list("verdict__operator", "ended_at"))
    if recent and not Runner.objects.serving(run.group.gpu_id).exclude(operator__in=recent).exists():
        until = min(filter(None, recent.values())) + COOLING_OFF
        return (
            f"Every operator with this hardware has judged it in the last {COOLING_OFF.days} days."
            f" It can be rerun again from {until:%Y-%m-%d %H:%M} UTC, or as soon as another operator joins."
        )
    return ""


@transaction.atomic
def request_rerun(*, run: Run, user: User, ordered: bool = False) -> Rerun:
    """A second request joins the open one. A moderator's is `ordered`: no limit applies, but approval still does."""
    lock_user(user)
    rerun = open_rerun(run=run, ordered=ordered)
    if not rerun.requesters.contains(user):
        if not ordered:
            count_against_limit(user=user, action="rerun requests")
            if Rerun.objects.open().filter(requesters=user).count() >= MOST_OPEN:
                message = f"You are waiting for {MOST_OPEN} reruns, which is the limit. Try again when one has ended."
                raise Refusal(message, status=429, retry_after=600)
        rerun.requesters.add(user)
    return rerun


@transaction.atomic
def open_rerun(*, run: Run, automatic: bool = False, ordered: bool = False) -> Rerun:
    """The run's open rerun, which is made if there is none."""
    lock_scopes(run.scope)
    if reason := why_not_rerunnable(run, ordered=ordered):
        raise Refusal(reason)
    rerun, new = Rerun.objects.open().get_or_create(
        run=run, defaults={"hardware_id": run.group.gpu_id, "automatic": automatic}
    )
    rerun.asked_for |= not automatic
    rerun.ordered |= ordered
    rerun.save(update_fields=["asked_for", "ordered"])
    if new and is_trusted(run):
        move(rerun, State.APPROVED)
    return rerun


@transaction.atomic
def withdraw_request(*, rerun: Rerun, user: User) -> None:
    """The rerun is cancelled when nobody else wants it."""
    lock_user(user)
    with changing(rerun, *OPEN):
        if not rerun.requesters.contains(user):
            raise Refusal("Only someone who asked for this rerun can withdraw from it.", status=403)
        rerun.requesters.remove(user)
        if not (rerun.automatic or rerun.requesters.exists()):
            move(rerun, State.CANCELLED, "The request was withdrawn.")


def approve_rerun(*, rerun: Rerun, actor: User, reason: str) -> None:
    with changing(rerun, State.REQUESTED):
        if obstacle := why_not_rerunnable(rerun.run, ordered=True):
            raise Refusal(obstacle)
        record_decision(actor=actor, action="approve", target=rerun, reason=reason)
        move(rerun, State.APPROVED)


def decline_rerun(*, rerun: Rerun, actor: User, reason: str) -> None:
    with changing(rerun, State.REQUESTED):
        move(rerun, State.DECLINED, record_decision(actor=actor, action="decline", target=rerun, reason=reason).reason)


def cancel_rerun(*, rerun: Rerun, actor: User, reason: str) -> None:
    with changing(rerun, *OPEN):
        move(rerun, State.CANCELLED, record_decision(actor=actor, action="cancel", target=rerun, reason=reason).reason)


def cancel_needless_reruns() -> None:
    """End the open reruns of runs that are retracted or superseded."""
    current = Run.objects.current().filter(pk=OuterRef("run"))
    for rerun in Rerun.objects.open().filter(~Exists(current)):
        # Its result may have come in since the list was read.
        with suppress(Refusal), changing(rerun, *OPEN):
            fate = "retracted" if rerun.run.retracted_at else "superseded"
            move(rerun, State.CANCELLED, f"The run has been {fate}.")


def reopen_rerun(*, rerun: Rerun, actor: User, reason: str) -> None:
    with changing(rerun, *REOPENABLE):
        if Rerun.objects.open().filter(run=rerun.run_id).exists():
            raise Refusal("Another rerun of this run is open.")
        if obstacle := why_not_rerunnable(rerun.run, ordered=True):
            raise Refusal(obstacle)
        record_decision(actor=actor, action="reopen", target=rerun, reason=reason)
        rerun.lost_leases, rerun.ordered = 0, True
        move(rerun, State.APPROVED if is_trusted(rerun.run) else State.REQUESTED)
