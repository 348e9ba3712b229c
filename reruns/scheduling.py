"""Keeping runners at work."""

from collections import Counter
from collections.abc import Iterator

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from backplane.refusal import Refusal
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.sources import RERUNS
from reruns.claims import is_trusted
from reruns.leases import take_back, waiting_for
from reruns.models import Rerun, Runner, State
from reruns.requesting import COOLING_OFF, open_rerun, why_not_rerunnable
from reruns.states import send_to_queue
from runs.models import Run, Source


def sweep() -> None:
    """Take back lapsed leases, and make up for whatever the broker has lost."""
    take_back(Rerun.objects.filter(leased_until__lt=timezone.now()))
    wake_idle_runners(fill=False)


def wake_idle_runners(*, fill: bool) -> None:
    """Send one rerun for each idle runner, so queues stay short. With `fill`, find one for those that have none."""
    sent: list[Rerun] = []
    for runner in Runner.objects.idle():
        waiting = waiting_for(runner).exclude(pk__in=[rerun.pk for rerun in sent]).first()
        if rerun := waiting or (fill and runner.keep_busy and next(_fresh_reruns(runner), None)):
            send_to_queue(rerun)
            sent.append(rerun)


def queue_source(*, source: Source, hardware: str = "") -> Counter[str]:
    """Counts the source's runs by the state of their rerun, or by the reason why they have none."""
    runs = source.runs.filter(group__gpu=hardware) if hardware else source.runs.all()
    counts: Counter[str] = Counter()
    for run in _most_wanted_first(runs):
        try:
            counts[open_rerun(run=run, automatic=True).state] += 1
        except Refusal as refusal:
            counts[f"left out: {refusal}"] += 1
    return counts


def _fresh_reruns(runner: Runner) -> Iterator[Rerun]:
    lately = Q(ended_at=None) | Q(ended_at__gt=timezone.now() - COOLING_OFF) | Q(state=State.DECLINED)
    unverified = Run.objects.filter(
        ~Exists(Rerun.objects.filter(lately, run=OuterRef("pk"))),
        group__gpu=runner.hardware,
        source__trusted=True,
        standing__holds_source=True,
        standing__rank__isnull=False,
        standing__evidence__lt=Level.VERIFIED,
    )
    for run in _most_wanted_first(unverified.exclude(source=RERUNS)):
        if not why_not_rerunnable(run) and is_trusted(run):
            yield open_rerun(run=run, automatic=True)


def _most_wanted_first(runs: QuerySet[Run]) -> Iterator[Run]:
    # The ids are read first: SQLite cannot write while a cursor holds an older view of the database.
    for pk in list(runs.order_by(F("standing__rank").asc(nulls_last=True), "observed_at", "pk").values_list("pk")):
        yield Run.objects.whole().get(pk=pk[0])
