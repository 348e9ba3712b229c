from typing import Any

from django import template

from archive.starter import SYNC_HINT, holds_only_starter_records

register = template.Library()


@register.inclusion_tag("archive/sync_hint.html", takes_context=True)
def sync_hint(context: template.Context) -> dict[str, Any]:
    advice, _, command = SYNC_HINT.partition(": ")
    is_shown = context["request"].user.is_superuser and holds_only_starter_records()
    return {"is_shown": is_shown, "advice": advice, "command": command}
