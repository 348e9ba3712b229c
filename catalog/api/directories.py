"""Operations, implementations, projects, GPUs and sources."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from ninja import Query, Router

from backplane.paging import Page
from backplane.stamps import cacheable
from catalog.api.paging import Limited, list_of, page_reply
from catalog.parameters import OfFamily, OfProject, OfRevision, Paged
from catalog.reads import directories
from catalog.reads.directories import ImplementationRow, OperationRow, ProjectRow, RevisionRow
from catalog.reads.filters import FAMILIES, PROJECT_SLUGS
from catalog.reads.tables import ApiRow
from catalog.reads.totals import GpuRow, SourceRow, Totals, count_runs

router = Router(by_alias=True, tags=["catalog"])


class PageQuery(Paged, Limited):
    pass


class OperationsQuery(OfFamily, Limited):
    pass


class ImplementationsQuery(OfProject, Limited):
    pass


@dataclass(slots=True)
class OperationReply(OperationRow):
    digest: str
    manifest: dict[str, Any]


@dataclass(slots=True)
class ImplementationReply(ApiRow):
    implementation: RevisionRow
    revisions: list[RevisionRow]
    manifest: dict[str, Any]


@router.get("/operations", response=list_of(OperationRow))
@cacheable
def list_operations(request: HttpRequest, query: Query[OperationsQuery]) -> object:
    """Operations, the most measured first."""
    family = FAMILIES.checked(query.family)
    return page_reply(request, directories.OPERATIONS.page(query.page, query.limit, family=family))


@router.get("/operations/{slug}", response=OperationReply)
@cacheable
def get_operation(request: HttpRequest, slug: str) -> OperationReply:
    """One operation, with its manifest. Its comparison groups are at /groups?operation=."""
    operation = directories.operation_or_404(slug)
    return OperationReply(
        slug=operation.slug,
        title=operation.title,
        family=operation.family,
        tags=operation.tags,
        run_count=operation.run_count,
        digest=operation.digest,
        manifest=operation.manifest.document,
    )


@router.get("/implementations", response=list_of(ImplementationRow))
@cacheable
def list_implementations(request: HttpRequest, query: Query[ImplementationsQuery]) -> object:
    """Revisions of implementations, by slug."""
    project = PROJECT_SLUGS.checked(query.project)
    return page_reply(request, directories.IMPLEMENTATIONS.page(query.page, query.limit, project=project))


@router.get("/implementations/{slug}", response=ImplementationReply)
@cacheable
def get_implementation(request: HttpRequest, slug: str, query: Query[OfRevision]) -> ImplementationReply:
    """One revision, with its manifest and the other revisions. Its runs are at /runs?implementation=."""
    revision = directories.revision_or_404(slug, query.revision)
    manifest = directories.implementation_of(revision).manifest
    return ImplementationReply(revision, directories.revisions_of(slug), manifest.document)


@router.get("/projects", response=list_of(ProjectRow))
@cacheable
def list_projects(request: HttpRequest, query: Query[PageQuery]) -> object:
    """Projects, those with the most runs first."""
    return page_reply(request, directories.PROJECTS.page(query.page, query.limit))


@router.get("/projects/{slug}", response=ProjectRow)
@cacheable
def get_project(request: HttpRequest, slug: str) -> ProjectRow:
    """One project. Its runs are at /runs?project=."""
    return directories.project_or_404(slug)


@router.get("/gpus", response=list_of(GpuRow))
@cacheable
def list_gpus(request: HttpRequest, query: Query[PageQuery]) -> object:
    """Hardware classes, those with the most runs first."""
    return page_reply(request, Page.of(count_runs().gpus, query.page, query.limit))


@router.get("/gpus/{slug}", response=GpuRow)
@cacheable
def get_gpu(request: HttpRequest, slug: str) -> GpuRow:
    """One hardware class. Its comparison groups are at /groups?gpu=."""
    return count_runs(gpu=slug.lower()).gpus[0]


@router.get("/sources", response=list_of(SourceRow))
@cacheable
def list_sources(request: HttpRequest, query: Query[PageQuery]) -> object:
    """Sources, with the licence and attribution that their runs keep."""
    return page_reply(request, Page.of(count_runs().sources, query.page, query.limit))


@router.get("/sources/{slug}", response=SourceRow)
@cacheable
def get_source(request: HttpRequest, slug: str) -> SourceRow:
    """One source. Its runs are at /runs?source=."""
    return count_runs(source=slug.lower()).sources[0]


@router.get("/totals", response=Totals)
@cacheable
def get_totals(request: HttpRequest) -> Totals:
    """How many runs the index holds at each evidence level."""
    return count_runs().totals
