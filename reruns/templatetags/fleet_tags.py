from typing import Any

from django import template

from reruns.fleet import registered_runners

register = template.Library()


@register.inclusion_tag("reruns/fleet.html")
def fleet_section() -> dict[str, Any]:
    runners = registered_runners()
    return {"runners": runners, "online_count": sum(runner.is_online for runner in runners)}
