"""What moderators decide about a rerun."""

from accounts.decisions import record_decision
from accounts.models import User
from backplane.refusal import Refusal
from reruns.claims import is_trusted
from reruns.eligibility import why_not_rerunnable
from reruns.models import OPEN, Rerun, State
from reruns.states import locked_in_state, set_state

REOPENABLE = (State.DECLINED, State.CANCELLED, State.FAILED)


def approve_rerun(*, rerun: Rerun, actor: User, reason: str) -> None:
    with locked_in_state(rerun, State.REQUESTED):
        _require_rerunnable(rerun)
        record_decision(actor=actor, action="approve", target=rerun, reason=reason)
        set_state(rerun, State.APPROVED)


def decline_rerun(*, rerun: Rerun, actor: User, reason: str) -> None:
    with locked_in_state(rerun, State.REQUESTED):
        decision = record_decision(actor=actor, action="decline", target=rerun, reason=reason)
        set_state(rerun, State.DECLINED, decision.reason)


def cancel_rerun(*, rerun: Rerun, actor: User, reason: str) -> None:
    with locked_in_state(rerun, *OPEN):
        decision = record_decision(actor=actor, action="cancel", target=rerun, reason=reason)
        set_state(rerun, State.CANCELLED, decision.reason)


def reopen_rerun(*, rerun: Rerun, actor: User, reason: str) -> None:
    with locked_in_state(rerun, *REOPENABLE):
        if Rerun.objects.open().filter(run=rerun.run_id).exists():
            raise Refusal("Another rerun of this run is open.")
        _require_rerunnable(rerun)
        record_decision(actor=actor, action="reopen", target=rerun, reason=reason)
        rerun.lost_leases = 0
        rerun.ordered = True
        set_state(rerun, State.APPROVED if is_trusted(rerun.run) else State.REQUESTED)


def _require_rerunnable(rerun: Rerun) -> None:
    if obstacle := why_not_rerunnable(rerun.run, ordered=True):
        raise Refusal(obstacle)
