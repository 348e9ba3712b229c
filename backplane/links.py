"""Addresses on this site, from the names of their routes.

`url_for` gives what Django's `reverse` gives, several times faster, which matters on a page with hundreds of links.
It fills in a route itself only where nothing needs quoting, and leaves every other case to `reverse`. The site is
served from the root of its host, so there is no script prefix to add.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlencode

from django.conf import settings
from django.urls import get_ns_resolver, get_resolver, reverse

# Characters that `reverse` never quotes. It does escape a second slash at the start.
_NEEDS_NO_QUOTING = re.compile(r"(?!/)[A-Za-z0-9_.~:@/-]*")


def url_for(name: str, *arguments: object, query: Mapping[str, object] | None = None, fragment: str = "") -> str:
    """The address of a route, such as `url_for("run", run.pk, fragment="reruns")`.

    A list in `query` repeats its parameter. Raises `NoReverseMatch` if the name or the arguments fit no route.
    """
    address = _fill_in(name, arguments) or reverse(name, args=arguments)
    query_string = urlencode(query, doseq=True) if query else ""
    if query_string:
        address += f"?{query_string}"
    if fragment:
        address += f"#{fragment}"
    return address


def absolute(address: str) -> str:
    """With the site's scheme and host, as mail, feeds and the API need it."""
    return f"{settings.SITE_URL}{address}"


@dataclass(frozen=True, slots=True)
class _Route:
    # With `%s` for each argument, and no slash at the start.
    template: str
    argument_count: int
    pattern: re.Pattern[str]


def _fill_in(name: str, arguments: tuple[object, ...]) -> str | None:
    route = _route_named(name)
    if route is None or len(arguments) != route.argument_count:
        return None
    path = route.template % arguments
    if _NEEDS_NO_QUOTING.fullmatch(path) and route.pattern.match(path):
        return f"/{path}"
    return None


@cache
def _route_named(name: str) -> _Route | None:
    """None for a name that several routes share, and for a route that has optional parts."""
    namespace, _, view_name = name.rpartition(":")
    resolver = get_resolver()
    if namespace:
        if namespace not in resolver.namespace_dict:
            return None
        prefix, included = resolver.namespace_dict[namespace]
        resolver = get_ns_resolver(prefix, included, ())

    routes = resolver.reverse_dict.getlist(view_name)
    if len(routes) != 1:
        return None
    forms, pattern, _defaults, _converters = routes[0]
    if len(forms) != 1:
        return None
    template, parameters = forms[0]
    positional_template = re.sub(r"%\(\w+\)s", "%s", template)
    return _Route(positional_template, len(parameters), re.compile(pattern))
