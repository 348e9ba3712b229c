from typing import Any

from django import template
from django.db.models import OuterRef, Subquery

from reruns.models import Runner
from runs.models import Gpu

register = template.Library()


@register.inclusion_tag("reruns/fleet.html")
def fleet_section() -> dict[str, Any]:
    card = Subquery(Gpu.objects.filter(pk=OuterRef("hardware")).values("name"))
    runners = list(Runner.objects.filter(registered_at__isnull=False).annotate(card=card).order_by("name"))
    return {"runners": runners, "online_count": sum(runner.is_online for runner in runners)}
