"""Asking for a rerun, and ceasing to want one."""

from contextlib import suppress

from django.db import transaction
from django.db.models import Exists, OuterRef

from accounts.limits import count_against_limit, lock_user
from accounts.models import User
from backplane.locks import lock_scopes
from backplane.refusal import Refusal
from reruns.claims import is_trusted
from reruns.eligibility import why_not_rerunnable
from reruns.models import OPEN, Rerun, State
from reruns.states import locked_in_state, set_state
from runs.models import Run

# For one requester.
MOST_OPEN = 25


@transaction.atomic
def request_rerun(*, run: Run, user: User, ordered: bool = False) -> Rerun:
    """A second request joins the open one. A moderator's is `ordered`: no limit applies, but approval still does."""
    lock_user(user)
    rerun = open_rerun(run=run, ordered=ordered)
    if rerun.requesters.contains(user):
        return rerun
    if not ordered:
        count_against_limit(user=user, action="rerun requests")
        if Rerun.objects.open().filter(requesters=user).count() >= MOST_OPEN:
            message = f"You are waiting for {MOST_OPEN} reruns, which is the limit. Try again when one has ended."
            raise Refusal(message, status=429, retry_after=600)
    rerun.requesters.add(user)
    return rerun


@transaction.atomic
def open_rerun(*, run: Run, automatic: bool = False, ordered: bool = False) -> Rerun:
    """The run's open rerun, which is made if there is none. One that the index queues by itself is `automatic`."""
    lock_scopes(run.scope)
    if reason := why_not_rerunnable(run, ordered=ordered):
        raise Refusal(reason)

    defaults = {"hardware_id": run.group.gpu_id, "automatic": automatic}
    rerun, is_new = Rerun.objects.open().get_or_create(run=run, defaults=defaults)
    if not automatic:
        rerun.asked_for = True
    if ordered:
        rerun.ordered = True
    rerun.save(update_fields=["asked_for", "ordered"])

    if is_new and is_trusted(run):
        set_state(rerun, State.APPROVED)
    return rerun


@transaction.atomic
def withdraw_request(*, rerun: Rerun, user: User) -> None:
    """The rerun is cancelled when nobody else wants it."""
    lock_user(user)
    with locked_in_state(rerun, *OPEN):
        if not rerun.requesters.contains(user):
            raise Refusal("Only someone who asked for this rerun can withdraw from it.", status=403)
        rerun.requesters.remove(user)
        is_still_wanted = rerun.automatic or rerun.requesters.exists()
        if not is_still_wanted:
            set_state(rerun, State.CANCELLED, "The request was withdrawn.")


def cancel_needless_reruns() -> None:
    """End the open reruns of runs that are retracted or superseded."""
    current = Run.objects.current().filter(pk=OuterRef("run"))
    for rerun in Rerun.objects.open().filter(~Exists(current)):
        # Its result may have come in since the list was read.
        with suppress(Refusal), locked_in_state(rerun, *OPEN):
            fate = "retracted" if rerun.run.retracted_at else "superseded"
            set_state(rerun, State.CANCELLED, f"The run has been {fate}.")
