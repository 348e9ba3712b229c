from django import template
from django.http import QueryDict
from django.utils.encoding import escape_uri_path

from backplane.paging import FIRST, Page

register = template.Library()


@register.inclusion_tag("pager.html", takes_context=True)
def pager(
    context: template.Context,
    page: Page[object],
    name: str = "page",
    anchor: str = "",
    path: str = "",
    replaces: str = "",
) -> dict[str, str]:
    """The links to a page's neighbours. They keep the request's other parameters.

    `name` is the parameter that holds this list's place, and `anchor` the id of its section. `path` is the list's own
    address, for when it is drawn in reply to a request for another. `replaces` is a parameter that also chooses
    the page, which the links therefore leave out.
    """
    request = context["request"]
    query = request.GET.copy()
    query.pop(replaces, None)
    path = path or escape_uri_path(request.path)
    return {
        "first": _address(path, query, name, FIRST) if page.previous else "",
        "previous": _address(path, query, name, page.previous) if page.previous else "",
        "next": _address(path, query, name, page.next) if page.next else "",
        "fragment": f"#{anchor}" if anchor else "",
        "subject": anchor or "this list",
    }


def _address(path: str, query: QueryDict, name: str, place: str) -> str:
    query = query.copy()
    query[name] = place
    if place == FIRST:
        del query[name]
    return f"{path}?{query.urlencode()}" if query else path
