"""Deriving the hardware of reruns and runners again, after a change to the rules."""

from django.db.models import F, OuterRef, Subquery

from backplane.locks import lock_scopes
from kernelindex_kit.policy.hardware import card_named
from reruns.models import Rerun, Runner
from runs.models import Run
from runs.models.runs import run_scope
from runs.publishing.lock import catalog_lock


def rederive_hardware() -> None:
    """When two names turn out to mean one card, the runs of one move to the other. Reruns and runners move too."""
    with catalog_lock():
        card_of_run = Subquery(Run.objects.filter(pk=OuterRef("run")).values("group__gpu"))
        misplaced = Rerun.objects.exclude(hardware=F("run__group__gpu"))
        scopes = [run_scope(run_id) for run_id in misplaced.values_list("run", flat=True)]
        lock_scopes(*scopes)
        misplaced.update(hardware=card_of_run)
        for hardware in set(Runner.objects.values_list("hardware", flat=True)):
            card = card_named(hardware)
            if card.known and card.slug != hardware:
                Runner.objects.filter(hardware=hardware).update(hardware=card.slug)
