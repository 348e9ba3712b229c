"""The lists of operations, implementations, projects, GPUs and sources, and the page of each of the last three."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from backplane.paging import Page
from backplane.stamps import cacheable
from catalog.parameters import OfFamily, OfProject, Paged, parse_query
from catalog.reads.directories import IMPLEMENTATIONS, OPERATIONS, PROJECTS, common_families, project_or_404
from catalog.reads.filters import FAMILIES, PROJECT_SLUGS, gpu_slug
from catalog.reads.groups import GROUPS
from catalog.reads.runs import NEWEST, NEWEST_OF_PROJECT
from catalog.reads.totals import count_runs
from catalog.views.pages import render_page
from kernelindex_kit.policy.data_sheets import SHEETS
from kernelindex_kit.policy.hardware import CPU_VENDOR, card_named, unknown_card_remark

FAMILIES_SHOWN = 16


@cacheable
def operations(request: HttpRequest) -> HttpResponse:
    query = parse_query(request, OfFamily)
    family = FAMILIES.checked(query.family)
    context = {
        "page": OPERATIONS.page(query.page, family=family),
        "families": common_families(FAMILIES_SHOWN),
        "family": family,
    }
    title = f"Operations: {family}" if family else "Operations"
    description = "What is computed, with the most measured first."
    return render_page(request, "catalog/operations.html", context, title=title, description=description)


@cacheable
def implementations(request: HttpRequest) -> HttpResponse:
    query = parse_query(request, OfProject)
    page = IMPLEMENTATIONS.page(query.page, project=PROJECT_SLUGS.checked(query.project))
    title = "Implementations"
    if query.project and page.items:
        title = f"Implementations by {page.items[0].project_name}"
    description = "The code that was measured."
    return render_page(request, "catalog/implementations.html", {"page": page}, title=title, description=description)


@cacheable
def projects(request: HttpRequest) -> HttpResponse:
    query = parse_query(request, Paged)
    context = {"page": PROJECTS.page(query.page)}
    description = "The libraries and people who wrote the kernels."
    return render_page(request, "catalog/projects.html", context, title="Projects", description=description)


@cacheable
def project(request: HttpRequest, slug: str) -> HttpResponse:
    row = project_or_404(slug)
    query = parse_query(request, Paged)
    context = {"project": row, "page": NEWEST_OF_PROJECT.page(query.page, standing__project=row.slug)}
    description = f"The kernels of {row.name}, and where each of their runs ranks."
    return render_page(request, "catalog/project.html", context, title=row.name, description=description)


@cacheable
def gpus(request: HttpRequest) -> HttpResponse:
    query = parse_query(request, Paged)
    context = {"page": Page.of(count_runs().gpus, query.page)}
    description = "The hardware that runs were measured on. Cards that share a chip but not its clocks are kept apart."
    return render_page(request, "catalog/gpus.html", context, title="GPUs", description=description)


@cacheable
def gpu(request: HttpRequest, slug: str) -> HttpResponse:
    stored_slug = gpu_slug(slug)
    if stored_slug != slug.lower():
        return redirect("gpu", stored_slug)

    counts = count_runs(gpu=stored_slug)
    [row] = counts.gpus
    query = parse_query(request, Paged)
    card = card_named(row.name)
    is_unknown_card = not card.known and row.vendor != CPU_VENDOR
    context = {
        "gpu": row,
        "counts": counts,
        "data_sheet": SHEETS.get(row.slug),
        "unknown_card": unknown_card_remark(card) if is_unknown_card else "",
        "page": GROUPS.page(query.page, gpu=row.slug),
    }
    description = f"The best kernels measured on {row.name}, with the most contested comparison groups first."
    return render_page(request, "catalog/gpu.html", context, title=row.name, description=description)


@cacheable
def sources(request: HttpRequest) -> HttpResponse:
    query = parse_query(request, Paged)
    context = {"page": Page.of(count_runs().sources, query.page)}
    description = "Who published the runs, and on what terms."
    return render_page(request, "catalog/sources.html", context, title="Sources", description=description)


@cacheable
def source(request: HttpRequest, slug: str) -> HttpResponse:
    counts = count_runs(source=slug.lower())
    [row] = counts.sources
    query = parse_query(request, Paged)
    context = {"source": row, "counts": counts, "page": NEWEST.page(query.page, source=row.slug)}
    description = f"The runs from {row.name}, with their licence and attribution."
    return render_page(request, "catalog/source.html", context, title=row.name, description=description)
