"""The indexes, and the pages of projects, GPUs and sources."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from backplane.paging import Page
from backplane.stamps import cacheable
from catalog.parameters import OfFamily, OfProject, Paged, asked
from catalog.reads.directories import IMPLEMENTATIONS, OPERATIONS, PROJECTS, common_families, project_or_404
from catalog.reads.filters import FAMILIES, PROJECT_SLUGS, gpu_slug
from catalog.reads.groups import LEADS
from catalog.reads.runs import NEWEST, NEWEST_OF_PROJECT
from catalog.reads.totals import census
from catalog.views.pages import page
from kernelindex_kit.policy.data_sheets import SHEETS
from kernelindex_kit.policy.hardware import CPU_VENDOR, card_named, unknown_card_remark


@cacheable
def operations(request: HttpRequest) -> HttpResponse:
    query = asked(request, OfFamily)
    family = FAMILIES.checked(query.family)
    return page(
        request,
        "operations",
        f"Operations: {family}" if family else "Operations",
        "What is computed, with the most measured first.",
        page=OPERATIONS.page(query.page, family=family),
        families=common_families(16),
        family=family,
    )


@cacheable
def implementations(request: HttpRequest) -> HttpResponse:
    query = asked(request, OfProject)
    listed = IMPLEMENTATIONS.page(query.page, project=PROJECT_SLUGS.checked(query.project))
    title = f"Implementations by {listed.items[0].project_name}" if query.project and listed.items else ""
    return page(request, "implementations", title or "Implementations", "The code that was measured.", page=listed)


@cacheable
def projects(request: HttpRequest) -> HttpResponse:
    listed = PROJECTS.page(asked(request, Paged).page)
    return page(request, "projects", "Projects", "The libraries and people who wrote the kernels.", page=listed)


@cacheable
def project(request: HttpRequest, slug: str) -> HttpResponse:
    line = project_or_404(slug)
    listed = NEWEST_OF_PROJECT.page(asked(request, Paged).page, standing__project=line.slug)
    description = f"The kernels of {line.name}, and where each of their runs ranks."
    return page(request, "project", line.name, description, project=line, page=listed)


@cacheable
def gpus(request: HttpRequest) -> HttpResponse:
    listed = Page.of(census().gpus, asked(request, Paged).page)
    description = "The hardware that runs were measured on. Cards that share a chip but not its clocks are kept apart."
    return page(request, "gpus", "GPUs", description, page=listed)


@cacheable
def gpu(request: HttpRequest, slug: str) -> HttpResponse:
    named = gpu_slug(slug)
    if named != slug.lower():
        return redirect(f"/gpus/{named}")
    counted = census(gpu=named)
    line = counted.gpus[0]
    listed = LEADS.page(asked(request, Paged).page, gpu=line.slug)
    description = f"The best kernels measured on {line.name}, with the most contested comparison groups first."
    card = card_named(line.name)
    return page(
        request,
        "gpu",
        line.name,
        description,
        gpu=line,
        census=counted,
        sheet=SHEETS.get(line.slug),
        unknown_card="" if card.known or line.vendor == CPU_VENDOR else unknown_card_remark(card),
        page=listed,
    )


@cacheable
def sources(request: HttpRequest) -> HttpResponse:
    listed = Page.of(census().sources, asked(request, Paged).page)
    return page(request, "sources", "Sources", "Who published the runs, and on what terms.", page=listed)


@cacheable
def source(request: HttpRequest, slug: str) -> HttpResponse:
    counted = census(source=slug.lower())
    line = counted.sources[0]
    listed = NEWEST.page(asked(request, Paged).page, source=line.slug)
    description = f"The runs from {line.name}, with their licence and attribution."
    return page(request, "source", line.name, description, source=line, census=counted, page=listed)
