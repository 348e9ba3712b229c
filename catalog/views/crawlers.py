"""What search engines and language models read first: the sitemaps, robots.txt and llms.txt."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID
from xml.sax.saxutils import escape

from django.conf import settings
from django.db.models import F, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from backplane.links import absolute, url_for
from backplane.stamps import cacheable
from catalog.manual import chapters
from catalog.reads.tables import Table
from catalog.reads.totals import count_runs
from catalog.views.home import PURPOSE
from runs.models import Gpu, Implementation, Operation, Project, Run, Source

ADDRESSES_A_FILE = 10_000
# The routes without arguments that the sitemap lists.
MAIN_PAGES = ("home", "operations", "implementations", "projects", "gpus", "sources", "records", "reruns", "docs")


@dataclass(slots=True)
class _Subject:
    """What one page is about, by the slug or id that ends its address."""

    identifier: str | UUID


class Section(NamedTuple):
    """The pages of one route."""

    route: str
    subjects: Table[_Subject]


def _section(route: str, rows: QuerySet[Any], column: str) -> Section:
    identifiers = rows.annotate(identifier=F(column)).order_by(column).distinct()
    return Section(route, Table(_Subject, identifiers))


SECTIONS = {
    "runs": _section("run", Run.objects.all(), "pk"),
    "operations": _section("operation", Operation.objects.all(), "slug"),
    "implementations": _section("implementation", Implementation.objects.all(), "slug"),
    "projects": _section("project", Project.objects.all(), "pk"),
    "gpus": _section("gpu", Gpu.objects.all(), "pk"),
    "sources": _section("source", Source.objects.filter(tallies__runs__gt=0), "pk"),
}


@cacheable
def sitemap_index(request: HttpRequest) -> HttpResponse:
    paths = [url_for("sitemap_of_pages")]
    for name, section in SECTIONS.items():
        for place in section.subjects.places(ADDRESSES_A_FILE):
            paths.append(url_for("sitemap", name, place))
    return _sitemap_file("sitemapindex", "sitemap", paths)


@cacheable
def sitemap_of_pages(request: HttpRequest) -> HttpResponse:
    main_pages = [url_for(route) for route in MAIN_PAGES]
    manual = [url_for("docs_page", name) for name in chapters()]
    return _sitemap_file("urlset", "url", main_pages + manual)


@cacheable
def sitemap(request: HttpRequest, section: str, place: str) -> HttpResponse:
    if section not in SECTIONS:
        raise Http404("There is no such sitemap.")
    route, subjects = SECTIONS[section]
    page = subjects.page(place, ADDRESSES_A_FILE)
    # The route is filled in once for all the file's addresses, which differ only in their last part.
    prefix = url_for(route, "identifier").removesuffix("identifier")
    return _sitemap_file("urlset", "url", [f"{prefix}{subject.identifier}" for subject in page.items])


def _sitemap_file(root_tag: str, entry_tag: str, paths: Iterable[str]) -> HttpResponse:
    """No path needs escaping, as each is made of slugs and ids. A template would be slow over ten thousand entries."""
    site = escape(settings.SITE_URL)
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<{root_tag} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">',
    ]
    lines += [f"<{entry_tag}><loc>{site}{path}</loc></{entry_tag}>" for path in paths]
    lines.append(f"</{root_tag}>\n")
    return HttpResponse("\n".join(lines), content_type="application/xml")


@cacheable
def robots(request: HttpRequest) -> HttpResponse:
    return render(request, "catalog/robots.txt", {"site": settings.SITE_URL}, content_type="text/plain; charset=utf-8")


@cacheable
def llms(request: HttpRequest) -> HttpResponse:
    totals = count_runs().totals
    context = {
        "site": settings.SITE_URL,
        "purpose": PURPOSE,
        "run_count": totals.runs,
        "runs_by_level": [f"{runs:,} {level.label}" for level, runs in totals.levels],
        "api": {
            "search": absolute(url_for("api:search_operations")),
            "records": absolute(url_for("api:list_records")),
            "runs": absolute(url_for("api:list_runs")),
            "openapi": absolute(url_for("api:openapi-json")),
        },
        "chapters": chapters().values(),
    }
    return render(request, "catalog/llms.txt", context, content_type="text/plain; charset=utf-8")
