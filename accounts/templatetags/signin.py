"""What the sign-in pages need to know of the site."""

from django import template
from django.conf import settings

from backplane.links import url_for

register = template.Library()


@register.inclusion_tag("accounts/printed_mail_notice.html")
def printed_mail_notice() -> dict[str, bool]:
    backend = settings.MAILERS["default"]["BACKEND"]
    return {"mail_is_printed": backend.endswith(".console.EmailBackend")}


@register.filter
def is_in_admin(address: str | None) -> bool:
    return address is not None and address.startswith(url_for("admin:index"))
