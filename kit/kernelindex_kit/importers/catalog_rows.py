"""The rows of a catalog export, by table. Only the fields that are read are listed."""

from typing import Annotated, Any, NotRequired, TypedDict
from uuid import UUID

from pydantic import AwareDatetime, Field, StringConstraints

from kernelindex_kit.records.artifact import Provenance
from kernelindex_kit.records.attached import AttachedRole
from kernelindex_kit.records.values import NAME, NO_NUL, Digest, Name, Size, Slug, Text100, Text200, Text2000, Token


class ExportLine(TypedDict):
    table: Token
    row: dict[str, Any]


class _Terms(TypedDict, total=False):
    url: Text2000 | None
    license: Text200 | None
    attribution: Text2000 | None


class SourceRow(_Terms):
    id: str
    slug: Slug
    name: NotRequired[Text200 | None]
    # kernelindex.com keeps the terms here.
    policy: NotRequired[_Terms | None]


class ProjectRow(TypedDict):
    id: str
    slug: Name
    name: Text200
    canonicalUrl: NotRequired[Text2000 | None]
    manifest: Any


class OperationRow(TypedDict):
    id: str
    # A name, and part of the digest where another operation had that name first.
    slug: Annotated[str, StringConstraints(max_length=220, pattern=NAME)]
    tags: NotRequired[Annotated[list[Text200], Field(max_length=200)]]
    manifest: Any


class AliasRow(TypedDict):
    operationId: str
    alias: Text200


class ImplementationRow(TypedDict):
    slug: Name
    projectId: str
    license: NotRequired[Text200]
    manifest: Any


class LicenseRow(TypedDict):
    contentDigest: Digest
    license: Text200


class ArtifactRow(TypedDict):
    contentDigest: Digest
    fileName: Text200
    mediaType: Text100
    sizeBytes: Size
    text: Annotated[str, StringConstraints(pattern=NO_NUL)]
    removedAt: AwareDatetime | None
    provenance: NotRequired[Provenance]


class AttachedRow(TypedDict):
    manifestDigest: Digest
    role: AttachedRole
    contentDigest: Digest
    attachedAt: AwareDatetime
    inUse: bool


class _Attachment(TypedDict):
    role: Token
    digest: Digest


class _RunManifests(TypedDict):
    run: Any
    protocol: Any
    environment: Any


class RunRow(TypedDict):
    id: UUID
    sourceId: str
    publishedAt: AwareDatetime | None
    manifest: _RunManifests
    supersedesId: NotRequired[UUID | None]
    retractedAt: NotRequired[AwareDatetime | None]
    # kernelindex.com keeps a reason as a JSON object.
    retractionReason: NotRequired[Any]
    reinstated: NotRequired[bool]
    supersededById: NotRequired[UUID | None]
    caveat: NotRequired[Text2000]
    aliases: NotRequired[list[UUID | Digest]]
    attachments: NotRequired[list[_Attachment]]
