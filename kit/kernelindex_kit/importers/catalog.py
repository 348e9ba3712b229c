"""A catalog export: one `{table, row}` a line, each row after those that it refers to.

Manifests, ids, slugs, aliases, links and dates are taken from it. Digests, keys, ranks and levels are derived again.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import orjson
from pydantic import TypeAdapter

from kernelindex_kit.importers.catalog_rows import (
    AliasRow,
    ArtifactRow,
    AttachedRow,
    ExportLine,
    ImplementationRow,
    LicenseRow,
    OperationRow,
    ProjectRow,
    RunRow,
    SourceRow,
)
from kernelindex_kit.importers.reading import Reading
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle, History
from kernelindex_kit.records.entries import (
    AliasEntry,
    AttachedEntry,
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

FORMAT = "catalog export"
VERSION = 1


_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_START = re.compile(rb'\s*\{\s*"(table|row)"\s*:')

_LINE = TypeAdapter(ExportLine)
_SOURCE = TypeAdapter(SourceRow)
_PROJECT = TypeAdapter(ProjectRow)
_OPERATION = TypeAdapter(OperationRow)
_ALIAS = TypeAdapter(AliasRow)
_IMPLEMENTATION = TypeAdapter(ImplementationRow)
_ARTIFACT = TypeAdapter(ArtifactRow)
_LICENSE = TypeAdapter(LicenseRow)
_ATTACHED = TypeAdapter(AttachedRow)
_RUN = TypeAdapter(RunRow)


def recognises(head: bytes) -> bool:
    """From a file's first bytes, since an export can be too large to hold in memory."""
    return bool(_START.match(head.removeprefix(_BYTE_ORDER_MARK)))


def parse_lines(lines: Iterable[bytes]) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank."""
    for number, line in enumerate(lines, 1):
        text = line.removeprefix(_BYTE_ORDER_MARK).strip()
        if not text:
            continue
        try:
            yield number, orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise RecordError(Problem(f"is not valid JSON: {error.msg}", line=number)) from None


def read_catalog(name: str, rows: Iterable[tuple[int, Any]]) -> Reading:
    skipped: Counter[str] = Counter()
    return Reading(name, FORMAT, _Catalog(skipped).records(rows), skipped)


class _Catalog:
    def __init__(self, skipped: Counter[str]) -> None:
        self.skipped = skipped
        # From the export's own ids of sources, projects and operations to our slugs and digests.
        self.keys: dict[tuple[str, str], str] = {}
        # By role, the last document that was parsed, with its manifest.
        self.last_parsed: dict[str, tuple[Any, Manifest[Any]]] = {}
        # A source is held back until its first run, so one that has only skipped runs is never published.
        self.unused_sources: dict[str, SourceEntry] = {}
        # Our own exports start with a row of the table "export", and must then finish with one of "end".
        self.expects_end_row = False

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
        if self.expects_end_row:
            raise RecordError("is cut short: its last row, of the table “end”, is missing")

    def _record(self, table: str, row: Any, line: int) -> Record | None:
        match table:
            case "export":
                if row.get("version") != VERSION:
                    raise RecordError(Problem(f"must be {VERSION}, the one version that is read", "row.version"))
                self.expects_end_row = True
            case "end":
                self.expects_end_row = False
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
                row = validate(_LICENSE, row, "row")
                return LicenseEntry(row["contentDigest"], row["license"])
            case "attached_files":
                row = validate(_ATTACHED, row, "row")
                return AttachedEntry(
                    row["manifestDigest"], row["role"], row["contentDigest"], row["attachedAt"], row["inUse"], line
                )
            case "signed_results":
                return SignedResultEntry(row, line)
            case "benchmark_runs":
                return self._run(validate(_RUN, row, "row"), line)
            case "serving_runs":
                self.skipped["serving runs, which are out of scope"] += 1
            # Only our own export is held to its tables. kernelindex.com's has others, which hold no runs.
            case _ if self.expects_end_row:
                raise RecordError(Problem(f"is not a table of version {VERSION}", "table"))
        return None

    def _run(self, row: RunRow, line: int) -> Bundle | None:
        if not row["publishedAt"]:
            self.skipped["runs that the source has not published"] += 1
            return None
        history = History(
            id=row["id"],
            published_at=row["publishedAt"],
            source=self._key(row, "sourceId"),
            retracted_at=row.get("retractedAt"),
            retraction_reason=_as_text(row.get("retractionReason"))[:2000],
            reinstated=row.get("reinstated", False),
            supersedes=row.get("supersedesId"),
            superseded_by=row.get("supersededById"),
            caveat=row.get("caveat", ""),
            aliases=tuple(map(str, row.get("aliases", ()))),
            attachments=tuple((given["role"], given["digest"]) for given in row.get("attachments", ())),
        )
        manifests = row["manifest"]
        protocol = self._parse_unless_repeated(PROTOCOL, manifests["protocol"])
        environment = self._parse_unless_repeated(ENVIRONMENT, manifests["environment"])
        return Bundle(RUN.parse(manifests["run"]), protocol, environment, history=history, line=line)

    def _parse_unless_repeated(self, role: ManifestRole[Any], document: Any) -> Manifest[Any]:
        """Neighbouring runs mostly carry the same protocol and environment."""
        last_document, manifest = self.last_parsed.get(role.name, (None, None))
        if manifest is None or document != last_document:
            manifest = role.parse(document)
            self.last_parsed[role.name] = document, manifest
        return manifest

    def _key(self, row: Any, column: str) -> str:
        if key := self.keys.get((column, row[column])):
            return key
        raise RecordError(Problem("names a row that does not come before it in this file", f"row.{column}"))


def _source(row: SourceRow) -> SourceEntry:
    terms = row.get("policy") or row
    # An index that knows no name for a source exports its slug as one.
    name = row.get("name") or ""
    if name == row["slug"]:
        name = ""
    url = terms.get("url") or ""
    return SourceEntry(
        row["slug"],
        name=" ".join(name.split()),
        url=url if url.startswith(("https://", "http://")) else "",
        license=terms.get("license") or "",
        attribution=" ".join((terms.get("attribution") or "").split()),
    )


def _artifact(row: ArtifactRow) -> File | TakedownEntry:
    if row["removedAt"]:
        return TakedownEntry(
            row["contentDigest"], row["fileName"], row["mediaType"], row["sizeBytes"], row["removedAt"]
        )
    file = File.of("", row["fileName"], row["mediaType"], row["text"], row.get("provenance"))
    if file.digest != row["contentDigest"]:
        raise RecordError(Problem(f"does not match the text, which is {file.digest}", "row.contentDigest"))
    return file


def _as_text(reason: Any) -> str:
    if isinstance(reason, dict):
        parts = [_as_text(value) for value in reason.values()]
        return "; ".join(part for part in parts if part)
    return str(reason or "").replace("\0", "")
