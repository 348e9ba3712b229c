"""The columns that are stored beside each manifest. `audit` derives them again with the same functions."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from kernelindex_kit.policy import naming
from kernelindex_kit.policy.comparison import correctness_key, primary_measurement
from kernelindex_kit.policy.hardware import Card
from kernelindex_kit.policy.sameness import BASELINE_SOURCES, native_source
from kernelindex_kit.records.artifact import File, Provenance
from kernelindex_kit.records.bundle import Bundle, logs_digest, reference_digest, samples_digest, source_digest
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.entries import ImplementationEntry, OperationEntry, ProjectEntry
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.kinds.workload import WorkloadSpec
from kernelindex_kit.records.manifest import Manifest
from runs.models.manifested import short_digest

type Row = dict[str, Any]


def manifest_row(manifest: Manifest[Any]) -> Row:
    return {"digest": manifest.digest, "text": manifest.text, "title": manifest.title}


def project_of(bundle: Bundle, implementation: Manifest[ImplementationRevision]) -> ProjectEntry:
    """The bundle's own project, or else the implementation's first author. KernelBench's baselines are PyTorch's."""
    project = bundle.project
    if project:
        url = project.spec.get("repository") or project.spec.get("homepage", "")
        return ProjectEntry(project.metadata["name"], project.spec["name"], url, project)
    if native_source(bundle.run.spec) in BASELINE_SOURCES:
        return ProjectEntry("pytorch", "PyTorch", "https://pytorch.org")
    author = _first_author(implementation)
    return ProjectEntry(_slug_of_author(author), author)


def _first_author(implementation: Manifest[ImplementationRevision]) -> str:
    for author in implementation.metadata.get("authors", []):
        name = author.get("name") or author.get("github")
        if name:
            return name
    return "Unnamed author"


def _slug_of_author(name: str) -> str:
    slug = naming.slug_of(name)
    if slug and name.isascii():
        return slug
    # Two names that differ only outside ASCII stay two projects.
    suffix = short_digest(text_digest(name), 8)
    return f"{slug or 'author'}-{suffix}"


def project_row(entry: ProjectEntry) -> Row:
    manifest = manifest_row(entry.manifest) if entry.manifest else {}
    return {**manifest, "slug": entry.slug, "name": entry.name, "url": entry.url}


def operation_row(entry: OperationEntry) -> Row:
    manifest = entry.manifest
    return {
        **manifest_row(manifest),
        "slug": entry.slug or manifest.metadata["name"],
        "title": naming.operation_title(manifest.title),
        "family": manifest.spec["family"],
        "tags": list(entry.tags),
        "reference_digest": reference_digest(manifest.spec),
    }


def workload_row(manifest: Manifest[WorkloadSpec], operation: OperationSpec) -> Row:
    return {
        **manifest_row(manifest),
        "operation_id": manifest.spec["operationSpecDigest"],
        "summary": naming.workload_summary(manifest.spec, operation, manifest.title),
        "dtypes": " ".join(naming.workload_dtypes(manifest.spec, operation)),
        "correctness_key": correctness_key(manifest.spec),
    }


def implementation_row(entry: ImplementationEntry, operation_names: Iterable[str]) -> Row:
    manifest = entry.manifest
    spec = manifest.spec
    revision = spec["projectRevision"]
    licensing = spec["licensing"]
    return {
        **manifest_row(manifest),
        "slug": entry.slug or manifest.metadata["name"],
        "title": naming.implementation_title(manifest.title, operation_names),
        "project_id": entry.project_slug,
        "operation_digest": spec["operation"]["specDigest"],
        "revision": revision.get("version") or revision.get("commit", "")[:12],
        "language": spec["callable"]["language"],
        "license": licensing.get("concluded") or licensing.get("declared") or entry.license,
        "source_digest": source_digest(spec),
    }


def run_row(manifest: Manifest[BenchmarkRun]) -> Row:
    spec = manifest.spec
    primary = primary_measurement(spec)
    return {
        "digest": manifest.digest,
        "text": manifest.text,
        "implementation_id": spec["implementationDigest"],
        "status": spec["status"],
        "observed_at": datetime.fromisoformat(spec["observedAt"]),
        "value": primary.value if primary else None,
        "low": primary.low if primary else None,
        "high": primary.high if primary else None,
        "samples": primary.samples if primary else None,
        "samples_digest": samples_digest(spec),
        "logs_digest": logs_digest(spec),
    }


def group_row(run: BenchmarkRun, operation: str) -> Row:
    primary = primary_measurement(run)
    return {
        "operation_id": operation,
        "workload_id": run["workloadDigest"],
        "protocol_id": run["protocolDigest"],
        "environment_id": run["environmentDigest"],
        "metric": primary.metric if primary else "",
        "statistic": primary.statistic if primary else "",
        "unit": primary.unit if primary else "",
    }


def artifact_row(file: File) -> Row:
    return {
        "digest": file.digest,
        "file_name": file.file_name,
        "media_type": file.media_type,
        "size": file.size,
        "text": file.text,
    }


def provenance_row(digest: str, provenance: Provenance) -> Row:
    """Only a web address is kept, since pages link to it."""
    url = provenance["url"] if provenance["url"].startswith(("https://", "http://")) else ""
    return {"digest": digest, "origin_url": url, "license": provenance["license"], "notice": provenance["notice"]}


def card_row(card: Card) -> Row:
    return {"slug": card.slug, "name": card.name, "vendor": card.vendor, "architecture": card.architecture}
