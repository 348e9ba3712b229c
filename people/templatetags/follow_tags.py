from typing import Any

from django import template

from people.following import follow_button_context, follow_url
from runs.models import Operation, Run

register = template.Library()
register.filter("follow_url", follow_url)


@register.inclusion_tag("people/follow.html", takes_context=True)
def follow_button(context: template.Context, target: Run | Operation) -> dict[str, Any]:
    return follow_button_context(context["request"], target)
