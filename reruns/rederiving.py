from django.db.models import F, OuterRef, Subquery

from kernelindex_kit.policy.hardware import card_named
from reruns.models import Rerun, Runner
from runs.models import Run
from runs.publishing.lock import catalog_write


def rederive_hardware() -> None:
    """When a name turns out to be another spelling of a card, its reruns and runners follow its groups there."""
    with catalog_write():
        card_of_run = Subquery(Run.objects.filter(pk=OuterRef("run")).values("group__gpu"))
        Rerun.objects.exclude(hardware=F("run__group__gpu")).update(hardware=card_of_run)
        for hardware in set(Runner.objects.values_list("hardware", flat=True)):
            card = card_named(hardware)
            if card.known and card.slug != hardware:
                Runner.objects.filter(hardware=hardware).update(hardware=card.slug)
