"""The tags of base.html, the frame around every page."""

from django import template

from backplane.links import url_for
from backplane.templating import render_cached

register = template.Library()

# Every step of signing in, signing up or resetting a password has an address that starts with this.
SIGN_IN_STEPS = "/accounts/"


@register.simple_tag
def include_constant(template_name: str) -> str:
    """Includes a template that is the same for everyone on every page. It sees no variables, and is drawn once."""
    return render_cached(template_name)


@register.simple_tag(takes_context=True)
def sign_in_url(context: template.Context) -> str:
    """The sign-in page, set to lead back to this page. A step of signing in passes on the page that it leads to."""
    request = context.get("request")
    if not request:
        destination = None
    elif request.path.startswith(SIGN_IN_STEPS):
        destination = request.GET.get("next") or request.GET.get("onward")
    else:
        destination = request.get_full_path()
    return url_for("account_login", query={"next": destination} if destination else None)
