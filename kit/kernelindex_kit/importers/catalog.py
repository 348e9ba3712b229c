"""A catalog export: one `{table, row}` a line, each row after those that it refers to.

Manifests, ids, slugs, aliases, links and dates are taken from it. Digests, keys, ranks and levels are derived again.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, NotRequired
from uuid import UUID

from pydantic import AwareDatetime, Field, StringConstraints, TypeAdapter
from typing_extensions import TypedDict

from kernelindex_kit.importers.reading import Reading
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle, History
from kernelindex_kit.records.entries import (
    AliasEntry,
    ImplementationEntry,
    LicenseEntry,
    OperationEntry,
    ProjectEntry,
    Record,
    SignedResultEntry,
    SourceEntry,
    TakedownEntry,
    WorkloadEntry,
)
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.manifest import (
    ENVIRONMENT,
    IMPLEMENTATION,
    OPERATION,
    PROJECT,
    PROTOCOL,
    RUN,
    WORKLOAD,
    Manifest,
    ManifestRole,
)
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import NAME, NO_NUL, Digest, Name, Size, Slug, Text100, Text200, Text2000, Token

FORMAT = "catalog export"
VERSION = 1


class _Line(TypedDict):
    table: Token
    row: dict[str, Any]


class _Terms(TypedDict, total=False):
    url: Text2000 | None
    license: Text200 | None
    attribution: Text2000 | None


class _Source(_Terms):
    id: str
    slug: Slug
    name: NotRequired[Text200 | None]
    # kernelindex.com keeps the terms here.
    policy: NotRequired[_Terms | None]


class _Project(TypedDict):
    id: str
    slug: Name
    name: Text200
    canonicalUrl: NotRequired[Text2000 | None]
    manifest: Any


class _Operation(TypedDict):
    id: str
    # A name, and part of the digest where another operation had that name first.
    slug: Annotated[str, StringConstraints(max_length=220, pattern=NAME)]
    tags: NotRequired[Annotated[list[Text200], Field(max_length=200)]]
    manifest: Any


class _Alias(TypedDict):
    operationId: str
    alias: Text200


class _Implementation(TypedDict):
    slug: Name
    projectId: str
    license: NotRequired[Text200]
    manifest: Any


class _Licensed(TypedDict):
    contentDigest: Digest
    license: Text200


class _Artifact(TypedDict):
    contentDigest: Digest
    fileName: Text200
    mediaType: Text100
    sizeBytes: Size
    text: Annotated[str, StringConstraints(pattern=NO_NUL)]
    removedAt: AwareDatetime | None


class _Attachment(TypedDict):
    role: Token
    digest: Digest


class _RunManifests(TypedDict):
    run: Any
    protocol: Any
    environment: Any


class _Run(TypedDict):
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


_LINE, _SOURCE, _PROJECT = TypeAdapter(_Line), TypeAdapter(_Source), TypeAdapter(_Project)
_OPERATION, _ALIAS, _IMPLEMENTATION = TypeAdapter(_Operation), TypeAdapter(_Alias), TypeAdapter(_Implementation)
_ARTIFACT, _LICENSED, _RUN = TypeAdapter(_Artifact), TypeAdapter(_Licensed), TypeAdapter(_Run)


def read_catalog(name: str, rows: Iterable[tuple[int, Any]]) -> Reading:
    skipped: Counter[str] = Counter()
    return Reading(name, FORMAT, _Catalog(skipped).records(rows), skipped)


class _Catalog:
    def __init__(self, skipped: Counter[str]) -> None:
        self.skipped = skipped
        # From the export's own ids of sources, projects and operations to our slugs and digests.
        self.keys: dict[tuple[str, str], str] = {}
        self.recent: dict[str, tuple[Any, Manifest[Any]]] = {}
        # Each comes just before its first run, so a source with no run that is in scope stays out.
        self.unused_sources: dict[str, SourceEntry] = {}
        self.awaits_end = False

    def records(self, rows: Iterable[tuple[int, Any]]) -> Iterator[Record]:
        for line, document in rows:
            try:
                checked = validate(_LINE, document)
                record = self._record(checked["table"], checked["row"], line)
            except RecordError as error:
                raise error.at_line(line) from None
            if isinstance(record, Bundle) and record.history.source in self.unused_sources:
                yield self.unused_sources.pop(record.history.source)
            if record:
                yield record
        if self.awaits_end:
            raise RecordError("is cut short: its last row, of the table “end”, is missing")

    def _record(self, table: str, row: Any, line: int) -> Record | None:
        match table:
            case "export":
                if row.get("version") != VERSION:
                    raise RecordError(Problem(f"must be {VERSION}, the one version that is read", "row.version"))
                self.awaits_end = True
            case "end":
                self.awaits_end = False
            case "sources":
                row = validate(_SOURCE, row, "row")
                self.keys["sourceId", row["id"]] = row["slug"]
                self.unused_sources[row["slug"]] = _source(row)
            case "projects":
                row = validate(_PROJECT, row, "row")
                self.keys["projectId", row["id"]] = row["slug"]
                project = PROJECT.parse(row["manifest"]) if row["manifest"] else None
                return ProjectEntry(row["slug"], row["name"], row.get("canonicalUrl") or "", project)
            case "operations":
                row = validate(_OPERATION, row, "row")
                operation = OPERATION.parse(row["manifest"])
                self.keys["operationId", row["id"]] = operation.digest
                return OperationEntry(operation, row["slug"], tuple(row.get("tags", ())))
            case "operation_aliases":
                row = validate(_ALIAS, row, "row")
                return AliasEntry(self._key(row, "operationId"), row["alias"])
            case "workloads":
                return WorkloadEntry(WORKLOAD.parse(row.get("manifest")), line)
            case "implementations":
                row = validate(_IMPLEMENTATION, row, "row")
                manifest = IMPLEMENTATION.parse(row["manifest"])
                return ImplementationEntry(manifest, self._key(row, "projectId"), row["slug"], row.get("license", ""))
            case "artifacts" if "text" in row:
                return _artifact(validate(_ARTIFACT, row, "row"))
            case "artifacts" if row.get("license"):
                row = validate(_LICENSED, row, "row")
                return LicenseEntry(row["contentDigest"], row["license"])
            case "signed_results":
                return SignedResultEntry(row, line)
            case "benchmark_runs":
                return self._run(validate(_RUN, row, "row"), line)
            case "serving_runs":
                self.skipped["serving runs, which are out of scope"] += 1
            # kernelindex.com's export has no version, and other tables that hold no runs.
            case _ if self.awaits_end:
                raise RecordError(Problem(f"is not a table of version {VERSION}", "table"))
        return None

    def _run(self, row: _Run, line: int) -> Bundle | None:
        if not row["publishedAt"]:
            self.skipped["runs that the source has not published"] += 1
            return None
        history = History(
            id=row["id"],
            published_at=row["publishedAt"],
            source=self._key(row, "sourceId"),
            retracted_at=row.get("retractedAt"),
            retraction_reason=_words(row.get("retractionReason"))[:2000],
            reinstated=row.get("reinstated", False),
            supersedes=row.get("supersedesId"),
            superseded_by=row.get("supersededById"),
            caveat=row.get("caveat", ""),
            aliases=tuple(map(str, row.get("aliases", ()))),
            attachments=tuple((given["role"], given["digest"]) for given in row.get("attachments", ())),
        )
        manifests = row["manifest"]
        protocol = self._repeated(PROTOCOL, manifests["protocol"])
        environment = self._repeated(ENVIRONMENT, manifests["environment"])
        return Bundle(RUN.parse(manifests["run"]), protocol, environment, history=history, line=line)

    def _repeated(self, role: ManifestRole[Any], document: Any) -> Manifest[Any]:
        """Neighbouring runs mostly carry the same protocol and environment."""
        if role.name not in self.recent or self.recent[role.name][0] != document:
            self.recent[role.name] = document, role.parse(document)
        return self.recent[role.name][1]

    def _key(self, row: Any, column: str) -> str:
        if key := self.keys.get((column, row[column])):
            return key
        raise RecordError(Problem("names a row that does not come before it in this file", f"row.{column}"))


def _source(row: _Source) -> SourceEntry:
    terms = row.get("policy") or row
    # An index that knows no name for a source exports its slug as one.
    name = row.get("name") if row.get("name") != row["slug"] else ""
    url = terms.get("url") or ""
    return SourceEntry(
        row["slug"],
        name=" ".join((name or "").split()),
        url=url if url.startswith(("https://", "http://")) else "",
        license=terms.get("license") or "",
        attribution=" ".join((terms.get("attribution") or "").split()),
    )


def _artifact(row: _Artifact) -> File | TakedownEntry:
    if row["removedAt"]:
        return TakedownEntry(
            row["contentDigest"], row["fileName"], row["mediaType"], row["sizeBytes"], row["removedAt"]
        )
    file = File.of("", row["fileName"], row["mediaType"], row["text"])
    if file.digest != row["contentDigest"]:
        raise RecordError(Problem(f"does not match the text, which is {file.digest}", "row.contentDigest"))
    return file


def _words(reason: Any) -> str:
    if isinstance(reason, dict):
        return "; ".join(filter(None, map(_words, reason.values())))
    return str(reason or "").replace("\0", "")
