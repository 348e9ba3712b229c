"""Writing the public catalog as the catalog importer reads it. Only what is listed here leaves the index."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import orjson
import zstandard
from django.conf import settings
from django.db import models
from django.utils import timezone

from archive.snapshot import snapshot
from backplane.bulk import batches
from kernelindex_kit.importers.catalog import VERSION
from kernelindex_kit.policy.evidence import Level
from reruns.models import Rerun
from reruns.signed_results import ResultRow, result_rows
from runs.models import (
    Alias,
    Artifact,
    Attachment,
    Implementation,
    Operation,
    Project,
    Run,
    RunAlias,
    Source,
    Workload,
)

Row = dict[str, Any]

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
    packer = zstandard.ZstdCompressor(write_checksum=True).compressobj() if compressed else None
    with snapshot():
        for table, rows in _tables(counts):
            for row in rows:
                line = orjson.dumps({"table": table, "row": row}, option=orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)
                file.write(packer.compress(line) if packer else line)
                counts[table] += 1
    file.write(packer.flush() if packer else b"")
    return counts["benchmark_runs"]


def _tables(counts: Counter[str]) -> list[tuple[str, Any]]:
    artifact = {"fileName": "file_name", "mediaType": "media_type", "sizeBytes": "size", "removedAt": "removed_at"}
    implementation = {"projectId": "project", "license": "license"}
    return [
        ("export", [{"version": VERSION, "site": settings.SITE_URL, "exportedAt": timezone.now()}]),
        ("sources", _sources()),
        ("projects", _manifests(Project, id="slug", slug="slug", name="name", canonicalUrl="url")),
        ("operations", _manifests(Operation, id="digest", slug="slug", tags="tags")),
        ("operation_aliases", _rows(Alias, operationId="operation", alias="name")),
        ("workloads", _manifests(Workload, id="digest")),
        ("implementations", _manifests(Implementation, id="digest", slug="slug", **implementation)),
        ("artifacts", _rows(Artifact, 10, contentDigest="digest", **artifact, text="text")),
        ("benchmark_runs", _runs()),
        ("signed_results", _signed_results()),
        ("end", [{"rows": counts}]),
    ]


def _rows(model: type[models.Model], at_once: int = 1000, /, **columns: str) -> Iterator[Row]:
    for values in model._default_manager.order_by("pk").values_list(*columns.values()).iterator(at_once):
        yield dict(zip(columns, values, strict=True))


def _manifests(model: type[models.Model], **columns: str) -> Iterator[Row]:
    for row in _rows(model, **columns, manifest="text"):
        yield row | {"manifest": orjson.Fragment(row["manifest"] or "null")}


def _sources() -> Iterator[Row]:
    for source in Source.objects.order_by("pk"):
        terms = {name: getattr(source.terms, name) for name in ("name", "url", "license", "attribution")}
        yield {"id": source.slug, "slug": source.slug, **terms}


def _runs() -> Iterator[Row]:
    manifests = {"run": "text", "protocol": "group__protocol__text", "environment": "group__environment__text"}
    for runs in batches(_rows(Run, **_RUN_COLUMNS, **manifests), 1000):
        between = {"run__gte": runs[0]["id"], "run__lte": runs[-1]["id"]}
        aliases, attachments = defaultdict(list), defaultdict(list)
        for run_id, key in RunAlias.objects.filter(**between).order_by("key").values_list("run", "key"):
            aliases[run_id].append(key)
        attached = Attachment.objects.filter(**between).order_by("role", "artifact")
        for run_id, role, digest in attached.values_list("run", "role", "artifact"):
            attachments[run_id].append({"role": role, "digest": digest})
        for run in runs:
            run["manifest"] = {name: orjson.Fragment(run.pop(name)) for name in manifests}
            yield run | {
                "evidence": Level(run["evidence"]).slug,
                "aliases": aliases[run["id"]],
                "attachments": attachments[run["id"]],
            }


def _signed_results() -> Iterator[ResultRow]:
    """One whose log has been taken down is left out, since it holds that text under its signature."""
    removed = Artifact.objects.filter(removed_at__isnull=False).values("pk")
    withheld = {
        str(pk) for (pk,) in Rerun.objects.filter(verdict__measurement__logs_digest__in=removed).values_list("pk")
    }
    yield from (row for row in result_rows() if row["signed"]["result"]["job"] not in withheld)
