"""Runners and their operators, on any page."""

from typing import Any

from django import template

from reruns.fleet import operators_of, registered_runners
from reruns.models import Runner

register = template.Library()


@register.inclusion_tag("reruns/fleet.html")
def fleet_section() -> dict[str, Any]:
    runners = registered_runners()
    return {
        "runners": runners,
        "online_count": sum(runner.is_online for runner in runners),
        "operators": [operator for operator in operators_of(runners) if operator.is_trusted],
    }


@register.inclusion_tag("reruns/lenders.html")
def lenders_of(hardware: str) -> dict[str, Any]:
    """For a cached page, so it reads nothing of whether a runner is online."""
    runners = Runner.objects.trusted().filter(hardware=hardware).only("operator", "operator_as_typed", "registered_at")
    newest_by_operator = {runner.operator: runner for runner in runners.order_by("operator", "pk")}
    return {"runners": list(newest_by_operator.values())}
