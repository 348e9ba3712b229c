"""What every catalog page has: a title, a link preview and a canonical address."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode

# These choose which rows a page lists, so a search engine should take each value of them for a page of its own.
CANONICAL_PARAMETERS = ("family", "project", "page")


def render_page(
    request: HttpRequest,
    template_name: str,
    context: dict[str, Any],
    *,
    title: str,
    description: str,
    canonical: str = "",
) -> HttpResponse:
    """Renders a template that extends catalog/page.html."""
    head = {"title": title, "description": description, "canonical": canonical or _default_canonical(request)}
    return render(request, template_name, head | context)


def _default_canonical(request: HttpRequest) -> str:
    path = request.path.lower()
    query = {name: request.GET[name] for name in CANONICAL_PARAMETERS if request.GET.get(name)}
    return f"{path}?{urlencode(query)}" if query else path
