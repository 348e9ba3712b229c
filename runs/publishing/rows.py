"""The columns that are stored beside each manifest. `audit` derives them again with the same functions."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from kernelindex_kit.policy import naming
from kernelindex_kit.policy.comparison import correctness_key, primary_measurement
from kernelindex_kit.policy.hardware import Card
from kernelindex_kit.policy.sameness import BASELINE_SOURCES, native_source
from kernelindex_kit.records.bundle import Bundle, logs_digest, reference_digest, samples_digest, source_digest
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.entries import ImplementationEntry, OperationEntry, ProjectEntry
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.kinds.workload import WorkloadSpec
from kernelindex_kit.records.manifest import Manifest

Row = dict[str, Any]


def manifest_row(manifest: Manifest[Any]) -> Row:
    return {"digest": manifest.digest, "text": manifest.text, "title": manifest.title}


def project_of(bundle: Bundle, implementation: Manifest[ImplementationRevision]) -> ProjectEntry:
    """The bundle's own project, or else the implementation's first author. KernelBench's baselines are PyTorch's."""
    if project := bundle.project:
        url = project.spec.get("repository") or project.spec.get("homepage", "")
        return ProjectEntry(project.metadata["name"], project.spec["name"], url, project)
    if native_source(bundle.run.spec) in BASELINE_SOURCES:
        return ProjectEntry("pytorch", "PyTorch", "https://pytorch.org")
    authors = (author.get("name") or author.get("github") for author in implementation.metadata.get("authors", []))
    name = next(filter(None, authors), "Unnamed author")
    return ProjectEntry(naming.slug_of(name) if name.isascii() and naming.slug_of(name) else _hashed_slug(name), name)


def _hashed_slug(name: str) -> str:
    """Two names that differ only outside ASCII stay two projects."""
    return f"{naming.slug_of(name) or 'author'}-{text_digest(name)[7:15]}"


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
    manifest, spec = entry.manifest, entry.manifest.spec
    licensing = spec["licensing"]
    return {
        **manifest_row(manifest),
        "slug": entry.slug or manifest.metadata["name"],
        "title": naming.implementation_title(manifest.title, operation_names),
        "project_id": entry.project_slug,
        "operation_digest": spec["operation"]["specDigest"],
        "revision": spec["projectRevision"].get("version") or spec["projectRevision"].get("commit", "")[:12],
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
        "value": primary and primary.value,
        "low": primary and primary.low,
        "high": primary and primary.high,
        "samples": primary and primary.samples,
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
        **{name: getattr(primary, name, "") for name in ("metric", "statistic", "unit")},
    }


def card_row(card: Card) -> Row:
    return {"slug": card.slug, "name": card.name, "vendor": card.vendor, "architecture": card.architecture}
