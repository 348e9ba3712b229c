"""Finding every address that answers a GET, with no list of them to keep up."""

import html
import re
from collections import Counter, deque
from urllib.parse import parse_qs, urldefrag, urlencode, urljoin, urlsplit

from django.conf import settings
from django.urls import get_resolver, is_valid_path
from django.urls.resolvers import RoutePattern

from kernelindex.api import api

# Links that differ only in their values lead to pages that one view and one template draw.
OF_EACH_KIND = 2
_PARAMETER = re.compile(r"<[^>]+>")
# Trying every name in every route is half the work, and has the same outcome in each test.
_NAME_BY_ROUTE = {}


def routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if not isinstance(pattern.pattern, RoutePattern):
            continue
        route = f"{prefix}{pattern.pattern}"
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, route)
        else:
            yield f"/{route}"


def starting_points(client, names, query):
    """Each route with the first of `names` that fills it, and with `query`. Links lead to those with more blanks."""
    for route in dict.fromkeys(routes()):
        is_ours = not route.startswith(("/admin/", "/accounts/"))
        blanks = len(_PARAMETER.findall(route))
        if blanks == 0:
            path = route
        elif blanks == 1 and is_ours:
            path = _filled(client, route, names)
        else:
            path = None
        if path is None:
            continue

        parameters = _api_parameters(route)
        if parameters is not None:
            yield path
            for name in parameters:
                if name in query:
                    yield f"{path}?{urlencode({name: query[name]}, doseq=True)}"
        elif is_ours and blanks == 0:
            # A page ignores the parameters that it has no use for.
            yield f"{path}?{urlencode(query, doseq=True)}"
        else:
            yield path


def _api_parameters(route):
    """The names of the parameters that a GET of an API route takes. None for any other route."""
    openapi_path = re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", route)
    operation = api.get_openapi_schema()["paths"].get(openapi_path, {}).get("get")
    if operation is None:
        return None
    return [parameter["name"] for parameter in operation["parameters"]]


def _filled(client, route, names):
    """The route with its blank filled by the first of `names` that gives a page, if any does."""
    paths = {name: _PARAMETER.sub(str(value), route) for name, value in names.items()}
    if route not in _NAME_BY_ROUTE:
        fitting = (name for name, path in paths.items() if is_valid_path(path) and client.get(path).status_code != 404)
        _NAME_BY_ROUTE[route] = next(fitting, None)
    return paths.get(_NAME_BY_ROUTE[route])


def crawl(clients, addresses):
    """Each address with its reply, to the first of `clients` that may see it."""
    queue = deque(addresses)
    seen = set(addresses) | {urlsplit(address).path for address in addresses}
    links_of_kind = Counter()
    while queue:
        address = queue.popleft()
        response = _first_reply(clients, address)
        if response is None or response.streaming or response["Content-Type"] == "application/zip":
            continue
        yield address, response
        for link in _links(address, response):
            if link in seen:
                continue
            seen.add(link)
            kind = _kind(link)
            if kind and links_of_kind[kind] < OF_EACH_KIND:
                links_of_kind[kind] += 1
                queue.append(link)


def _first_reply(clients, address):
    for client in clients:
        response = client.get(address)
        if response.status_code == 200:
            return response
    return None


def _links(address, response):
    if response["Content-Type"].startswith("text/html"):
        for link in re.findall(r'\b(?:href|src|hx-get)="([^"]+)"', response.text):
            target = urljoin(address, html.unescape(link).removeprefix(settings.SITE_URL))
            if target.startswith("/"):
                yield urldefrag(target).url


def _kind(address):
    """What addresses that differ only in their values have in common. None for one that is not worth a visit."""
    parts = urlsplit(address)
    match = is_valid_path(parts.path)
    if not match:
        return None
    # The admin's sorting and filtering draw the same rows again.
    if match.app_name == "admin" and parts.query and "id=" not in parts.query:
        return None
    return match.route, match.kwargs.get("extension"), *sorted(parse_qs(parts.query))
