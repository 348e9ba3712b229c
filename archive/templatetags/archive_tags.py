from django import template

from archive.starter import holds_only_starter_records

register = template.Library()


@register.inclusion_tag("archive/sync_hint.html", takes_context=True)
def sync_hint(context: template.Context) -> dict[str, bool]:
    return {"is_shown": context["request"].user.is_superuser and holds_only_starter_records()}
