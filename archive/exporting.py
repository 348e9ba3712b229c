"""Writing the public catalog as the catalog importer reads it. Only what is listed here leaves the index."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from compression import zstd
from itertools import batched
from pathlib import Path
from typing import IO, Any
from uuid import UUID

import orjson
from django.conf import settings
from django.db import models
from django.utils import timezone

from archive.snapshot import snapshot
from kernelindex_kit.importers.catalog import VERSION
from kernelindex_kit.policy.evidence import Level
from reruns.models import Rerun
from reruns.signed_results import ResultRow, result_rows
from runs.models import (
    Alias,
    Artifact,
    AttachedFile,
    Attachment,
    Implementation,
    Operation,
    Project,
    Run,
    RunAlias,
    Source,
    Workload,
)
from runs.models.artifacts import provenance_of

type Row = dict[str, Any]

_RUN_COLUMNS = {
    "id": "id",
    "runDigest": "digest",
    "sourceId": "source",
    "comparisonKey": "group",
    "rank": "standing__rank",
    "evidence": "standing__evidence",
    "publishedAt": "published_at",
    "caveat": "caveat",
    "retractedAt": "retracted_at",
    "retractionReason": "retraction_reason",
    "reinstated": "reinstated",
    "supersededById": "superseded_by",
}


def export_to(path: Path) -> int:
    """The file appears whole or not at all, compressed if its name ends in `.zst`. Returns the number of runs."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            runs = write_export(file, compressed=path.suffix == ".zst")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return runs


def write_export(file: IO[bytes], *, compressed: bool) -> int:
    counts: Counter[str] = Counter()
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: True}) if compressed else None
    with snapshot():
        for table, rows in _tables(counts):
            for row in rows:
                line = orjson.dumps({"table": table, "row": row}, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)
                file.write(packer.compress(line) if packer else line)
                counts[table] += 1
    if packer:
        file.write(packer.flush())
    return counts["benchmark_runs"]


def _tables(counts: Counter[str]) -> list[tuple[str, Any]]:
    implementation = {"projectId": "project", "license": "license"}
    return [
        ("export", [{"version": VERSION, "site": settings.SITE_URL, "exportedAt": timezone.now()}]),
        ("sources", _sources()),
        ("projects", _manifests(Project, id="slug", slug="slug", name="name", canonicalUrl="url")),
        ("operations", _manifests(Operation, id="digest", slug="slug", tags="tags")),
        ("operation_aliases", _rows(Alias, operationId="operation", alias="name")),
        ("workloads", _manifests(Workload, id="digest")),
        ("implementations", _manifests(Implementation, id="digest", slug="slug", **implementation)),
        ("artifacts", _artifacts()),
        ("attached_files", _attached_files()),
        ("benchmark_runs", _runs()),
        ("signed_results", _signed_results()),
        # `counts` is complete by the time that this row is written.
        ("end", [{"rows": counts}]),
    ]


def _rows(model: type[models.Model], at_once: int = 1000, /, **columns: str) -> Iterator[Row]:
    """`columns` gives, for each key in the export, the column that it is read from."""
    for values in model._default_manager.order_by("pk").values_list(*columns.values()).iterator(at_once):
        yield dict(zip(columns, values, strict=True))


def _manifests(model: type[models.Model], **columns: str) -> Iterator[Row]:
    for row in _rows(model, **columns, manifest="text"):
        # The stored text goes out as it is, without being parsed.
        yield row | {"manifest": orjson.Fragment(row["manifest"] or "null")}


def _sources() -> Iterator[Row]:
    for source in Source.objects.order_by("pk"):
        terms = source.terms
        yield {
            "id": source.slug,
            "slug": source.slug,
            "name": terms.name,
            "url": terms.url,
            "license": terms.license,
            "attribution": terms.attribution,
        }


def _artifacts() -> Iterator[Row]:
    columns = {"fileName": "file_name", "mediaType": "media_type", "sizeBytes": "size", "removedAt": "removed_at"}
    terms = {"url": "origin_url", "license": "license", "notice": "notice"}
    for row in _rows(Artifact, 10, contentDigest="digest", **columns, **terms, text="text"):
        if provenance := provenance_of(row.pop("url"), row.pop("license"), row.pop("notice")):
            row["provenance"] = provenance
        yield row


def _attached_files() -> Iterator[Row]:
    columns = {"manifestDigest": "manifest_digest", "role": "role", "contentDigest": "artifact"}
    return _rows(AttachedFile, **columns, attachedAt="attached_at", inUse="in_use")


def _runs() -> Iterator[Row]:
    manifests = {"run": "text", "protocol": "group__protocol__text", "environment": "group__environment__text"}
    for runs in batched(_rows(Run, **_RUN_COLUMNS, **manifests), 1000, strict=False):
        first_id, last_id = runs[0]["id"], runs[-1]["id"]
        aliases = _aliases_of_runs(first_id, last_id)
        attachments = _attachments_of_runs(first_id, last_id)
        for run in runs:
            run["manifest"] = {name: orjson.Fragment(run.pop(name)) for name in manifests}
            run["evidence"] = Level(run["evidence"]).slug
            run["aliases"] = aliases[run["id"]]
            run["attachments"] = attachments[run["id"]]
            yield run


def _aliases_of_runs(first_id: UUID, last_id: UUID) -> defaultdict[UUID, list[str]]:
    stored = RunAlias.objects.filter(run__gte=first_id, run__lte=last_id).order_by("key")
    aliases = defaultdict(list)
    for run_id, key in stored.values_list("run", "key"):
        aliases[run_id].append(key)
    return aliases


def _attachments_of_runs(first_id: UUID, last_id: UUID) -> defaultdict[UUID, list[Row]]:
    stored = Attachment.objects.filter(run__gte=first_id, run__lte=last_id).order_by("role", "artifact")
    attachments = defaultdict(list)
    for run_id, role, digest in stored.values_list("run", "role", "artifact"):
        attachments[run_id].append({"role": role, "digest": digest})
    return attachments


def _signed_results() -> Iterator[ResultRow]:
    """One whose log has been taken down is left out, since it holds that text under its signature."""
    removed = Artifact.objects.filter(removed_at__isnull=False).values("pk")
    reruns = Rerun.objects.filter(verdict__measurement__logs_digest__in=removed)
    withheld_jobs = {str(rerun_id) for rerun_id in reruns.values_list("pk", flat=True)}
    for row in result_rows():
        if row["signed"]["result"]["job"] not in withheld_jobs:
            yield row
