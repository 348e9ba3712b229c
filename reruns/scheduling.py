"""Keeping runners at work."""

from collections import Counter
from collections.abc import Iterator
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from backplane.refusal import Refusal
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.sources import RERUNS
from reruns.claims import is_trusted
from reruns.eligibility import COOLING_OFF, why_not_rerunnable
from reruns.leases import end_leases, waiting_for
from reruns.models import Rerun, Runner, State
from reruns.requesting import open_rerun
from reruns.states import send_to_queue
from runs.models import Run, Source


def sweep() -> None:
    """End lapsed leases, and make up for whatever the broker has lost."""
    end_leases(Rerun.objects.filter(leased_until__lt=timezone.now()))
    wake_idle_runners(fill=False)


def wake_idle_runners(*, fill: bool) -> None:
    """Send the broker one rerun for each idle runner. Sending no more lets a later request overtake the rest.

    With `fill`, a runner that is to be kept busy and has nothing waiting is given an unverified run.
    """
    sent_ids: list[UUID] = []
    for runner in Runner.objects.idle():
        rerun = waiting_for(runner).exclude(pk__in=sent_ids).first()
        if not rerun and fill and runner.keep_busy:
            rerun = _open_rerun_of_an_unverified_run(runner)
        if rerun:
            send_to_queue(rerun)
            sent_ids.append(rerun.pk)


def queue_source(*, source: Source, hardware: str = "") -> Counter[str]:
    """Counts the source's runs by the state of their rerun, or by the reason why they have none."""
    runs = source.runs.filter(group__gpu=hardware) if hardware else source.runs.all()
    counts: Counter[str] = Counter()
    for run in _best_ranked_first(runs):
        try:
            rerun = open_rerun(run=run, automatic=True)
        except Refusal as refusal:
            counts[f"left out: {refusal}"] += 1
        else:
            counts[rerun.state] += 1
    return counts


def _open_rerun_of_an_unverified_run(runner: Runner) -> Rerun | None:
    """Only of a run that needs no moderator's approval, and has no rerun that is open, recent or declined."""
    is_open = Q(ended_at=None)
    is_recent = Q(ended_at__gt=timezone.now() - COOLING_OFF)
    in_the_way = Rerun.objects.filter(is_open | is_recent | Q(state=State.DECLINED), run=OuterRef("pk"))
    unverified = Run.objects.filter(
        ~Exists(in_the_way),
        group__gpu=runner.hardware,
        source__trusted=True,
        standing__holds_source=True,
        standing__rank__isnull=False,
        standing__evidence__lt=Level.VERIFIED,
    )
    for run in _best_ranked_first(unverified.exclude(source=RERUNS)):
        if not why_not_rerunnable(run) and is_trusted(run):
            return open_rerun(run=run, automatic=True)
    return None


def _best_ranked_first(runs: QuerySet[Run]) -> Iterator[Run]:
    ordered = runs.order_by(F("standing__rank").asc(nulls_last=True), "observed_at", "pk")
    # The ids are read first: SQLite cannot write while a cursor holds an older view of the database.
    for pk in list(ordered.values_list("pk", flat=True)):
        yield Run.objects.whole().get(pk=pk)
