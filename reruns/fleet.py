"""The runners of this index, as its pages show them."""

from django.db.models import OuterRef, Subquery

from backplane.prepared import prepared
from reruns.models import Runner
from runs.models import Gpu

_card_name = Subquery(Gpu.objects.filter(pk=OuterRef("hardware")).values("name"))
registered_runners = prepared(
    lambda: Runner.objects.filter(registered_at__isnull=False).annotate(card=_card_name).order_by("name")
)
