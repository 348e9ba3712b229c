from django.db.models import F, OuterRef, Subquery

from backplane.locks import lock_scopes
from kernelindex_kit.policy.hardware import card_named
from reruns.models import Rerun, Runner
from runs.models import Run
from runs.models.runs import run_scope
from runs.publishing.lock import catalog_lock


def rederive_hardware() -> None:
    """When a name turns out to be another spelling of a card, its reruns and runners follow its groups there."""
    with catalog_lock():
        card_of_run = Subquery(Run.objects.filter(pk=OuterRef("run")).values("group__gpu"))
        misplaced = Rerun.objects.exclude(hardware=F("run__group__gpu"))
        lock_scopes(*map(run_scope, misplaced.values_list("run", flat=True)))
        misplaced.update(hardware=card_of_run)
        for hardware in set(Runner.objects.values_list("hardware", flat=True)):
            card = card_named(hardware)
            if card.known and card.slug != hardware:
                Runner.objects.filter(hardware=hardware).update(hardware=card.slug)
