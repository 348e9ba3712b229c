"""The lists of operations, implementations and projects."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from django.db.models import Max, OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.http import Http404

from backplane.links import url_for
from backplane.prepared import prepared
from catalog.reads.tables import ApiRow, Column, Table
from runs.lookup import digests_starting
from runs.models import Implementation, Operation, Project

# Families are counted among this many of the most measured operations. To count them all would read every operation.
OPERATIONS_SAMPLED = 500
MOST_REVISIONS = 50
# What a revision with no runs is sorted by, so that it comes last.
_NEVER = datetime(1900, 1, 1, tzinfo=UTC)


def short_digest(digest: str) -> str:
    return digest.removeprefix("sha256:")[:12]


@dataclass(slots=True)
class OperationRow(ApiRow):
    slug: str
    title: str
    family: str
    tags: list[str]
    run_count: int


@dataclass(slots=True)
class ImplementationRow(ApiRow):
    """One revision. Revisions of an implementation share its slug."""

    digest: str
    slug: str
    title: str
    revision: str
    language: str
    license: str
    project: str
    project_name: Annotated[str, Column("project__name")]
    operation: Annotated[str | None, Column("operation_slug")]
    operation_title: str | None

    @property
    def short_digest(self) -> str:
        return short_digest(self.digest)

    @property
    def url(self) -> str:
        return f"{url_for('implementation', self.slug)}?revision={self.short_digest}"


@dataclass(slots=True)
class RevisionRow(ImplementationRow):
    last_observed_at: datetime | None


@dataclass(slots=True)
class ProjectRow(ApiRow):
    slug: str
    name: str
    url: str
    run_count: int


# An implementation names its operation by a digest, which the index need not hold, so there is no relation to follow.
_its_operation = Operation.objects.filter(pk=OuterRef("operation_digest"))
_implementations = Implementation.objects.annotate(
    operation_slug=Subquery(_its_operation.values("slug")),
    operation_title=Subquery(_its_operation.values("title")),
)
_most_measured_operations = Operation.objects.order_by("-run_count", "slug")

OPERATIONS = Table(OperationRow, _most_measured_operations)
PROJECTS = Table(ProjectRow, Project.objects.order_by("-run_count", "slug"))
IMPLEMENTATIONS = Table(ImplementationRow, _implementations.order_by("slug", "digest"))
_REVISIONS = Table(
    RevisionRow,
    _implementations.annotate(
        last_observed_at=Max("runs__observed_at"),
        recency=Coalesce("last_observed_at", _NEVER),
    ).order_by("-recency", "digest"),
)

_operations_with_slug = prepared(lambda slug: Operation.objects.filter(slug=slug))
_implementations_with_digest = prepared(lambda digest: Implementation.objects.filter(pk=digest))
_sampled_families = prepared(lambda: _most_measured_operations.values_list("family", flat=True)[:OPERATIONS_SAMPLED])


def operation_or_404(slug: str) -> Operation:
    operations = _operations_with_slug(slug.lower())
    if not operations:
        raise Http404("No operation has this slug.")
    return operations[0]


def project_or_404(slug: str) -> ProjectRow:
    project = PROJECTS.first(slug=slug.lower())
    if not project:
        raise Http404("No project has this slug.")
    return project


def common_families(count: int) -> list[str]:
    """The families with the most operations, in alphabetical order."""
    most_common = Counter(_sampled_families()).most_common(count)
    return sorted(family for family, _ in most_common)


def revisions_of(slug: str) -> list[RevisionRow]:
    """The most recently measured first."""
    return _REVISIONS.rows(MOST_REVISIONS, slug=slug.lower())


def revision_or_404(slug: str, digest_start: str | None) -> RevisionRow:
    """The revision whose digest starts so. With no start given, the one that was most recently measured."""
    digits = (digest_start or "").lower().removeprefix("sha256:")
    lowest, beyond = digests_starting(digits)
    revision = _REVISIONS.first(slug=slug.lower(), digest__gte=lowest, digest__lt=beyond)
    if not revision:
        raise Http404("No implementation has this slug and revision.")
    return revision


def implementation_of(revision: RevisionRow) -> Implementation:
    """The whole model, which has the manifest."""
    return _implementations_with_digest(revision.digest)[0]
