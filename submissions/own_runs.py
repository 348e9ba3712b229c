"""How a submitter corrects a run of their own."""

from django.db.models import QuerySet

from accounts.models import User
from backplane.refusal import Refusal
from runs.models import Run
from runs.publishing.corrections import retract_run
from runs.publishing.lock import catalog_lock
from runs.publishing.supersessions import lift_supersession, possible_successors, supersede_run


def require_submitter(run: Run, user: User) -> None:
    user.require_good_standing()
    if run.submitter_id != user.pk:
        raise Refusal("Only its submitter can correct a run. To point out a fault, report it.", status=403)


def successors_of(run: Run) -> QuerySet[Run]:
    """The submitter's other runs that can take its place."""
    return possible_successors(run).filter(submitter=run.submitter_id).whole().order_by("-pk")


def require_successor(run: Run, by: Run) -> None:
    if not successors_of(run).contains(by):
        raise Refusal("Choose another current run of yours, of the same operation and workload.", status=422)


def retract_own_run(*, run: Run, user: User, reason: str) -> None:
    require_submitter(run, user)
    retract_run(run=run, actor=user, reason=reason)


def supersede_own_run(*, run: Run, by: Run, user: User) -> None:
    require_submitter(run, user)
    with catalog_lock():
        require_successor(run, by)
        supersede_run(run=run, by=by)


def undo_own_supersession(*, run: Run, user: User) -> None:
    require_submitter(run, user)
    lift_supersession(run=run)
