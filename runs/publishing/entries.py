"""Writing what runs refer to. What is new is added, and no manifest changes."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any

from django.db import models

from backplane.bulk import insert, update
from kernelindex_kit.policy.sources import KNOWN_SOURCES, known_source
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.entries import (
    AliasEntry,
    OperationEntry,
    ProjectEntry,
    Record,
    SourceEntry,
    TakedownEntry,
    WorkloadEntry,
    records_of,
)
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.manifest import Manifest
from runs.models import (
    Alias,
    Artifact,
    Environment,
    Operation,
    Project,
    Protocol,
    Source,
    Workload,
)
from runs.models.manifested import short_digest
from runs.publishing import rows


def not_yet_held[T](model: type[models.Model], items: Iterable[T], *, key: Callable[[T], Any]) -> list[T]:
    """The first of `items` for each primary key that the table lacks."""
    first_by_key: dict[Any, T] = {}
    for item in items:
        first_by_key.setdefault(key(item), item)
    if not first_by_key:
        return []
    held = set(model._default_manager.filter(pk__among=first_by_key).values_list("pk", flat=True))
    return [item for pk, item in first_by_key.items() if pk not in held]


def absent(model: type[models.Model], digests: Iterable[str]) -> set[str]:
    return set(not_yet_held(model, digests, key=lambda digest: digest))


def held_operations(digests: set[str]) -> dict[str, Manifest[Any]]:
    stored = Operation.objects.filter(pk__among=digests).values_list("digest", "text")
    return {digest: Manifest.stored(text, digest) for digest, text in stored}


def operations_in(records: list[Record], new_bundles: list[Bundle]) -> list[OperationEntry]:
    """Those that come by themselves, and those inside bundles."""
    bundled = [OperationEntry(bundle.operation) for bundle in new_bundles if bundle.operation]
    return records_of(OperationEntry, records) + bundled


def workloads_in(records: list[Record], new_bundles: list[Bundle]) -> list[WorkloadEntry]:
    bundled = [WorkloadEntry(bundle.workload, bundle.line) for bundle in new_bundles if bundle.workload]
    return records_of(WorkloadEntry, records) + bundled


def missing(path: str, what: str, digest: str, line: int | None) -> Problem:
    return Problem(f"names the {what} {digest}, which neither this file nor the index holds", path, line)


def missing_operation(digest: str, line: int | None) -> Problem:
    return missing("workload.spec.operationSpecDigest", "operation", digest, line)


def write_sources(entries: list[SourceEntry]) -> None:
    """An export's terms replace those of an earlier export, and never those of the index's own table."""
    new = not_yet_held(Source, entries, key=lambda entry: entry.slug)
    insert(Source, [{"slug": entry.slug, "trusted": known_source(entry.slug).trusted} for entry in new])
    for entry in entries:
        terms = asdict(entry)
        del terms["slug"]
        stated = {f"stated_{name}": value for name, value in terms.items() if value}
        if stated and entry.slug not in KNOWN_SOURCES:
            Source.objects.filter(pk=entry.slug).update(**stated)


def write_projects(entries: Iterable[ProjectEntry]) -> None:
    new = not_yet_held(Project, entries, key=lambda entry: entry.slug)
    insert(Project, map(rows.project_row, new))


def write_operations(entries: list[OperationEntry]) -> set[str]:
    """Returns the digests of those that are new, or have gained tags."""
    new = not_yet_held(Operation, entries, key=lambda entry: entry.manifest.digest)
    new_rows = [rows.operation_row(entry) for entry in new]
    _make_slugs_unique(new_rows)
    insert(Operation, new_rows)
    added = {entry.manifest.digest for entry in new}
    tagged = _fill_in_tags(entry for entry in entries if entry.manifest.digest not in added)
    return added | tagged


def _make_slugs_unique(new_rows: list[rows.Row]) -> None:
    wanted = [row["slug"] for row in new_rows]
    taken = set(Operation.objects.filter(slug__among=wanted).values_list("slug", flat=True))
    for row in new_rows:
        if row["slug"] in taken:
            row["slug"] += f"-{short_digest(row['digest'])}"
        taken.add(row["slug"])


def _fill_in_tags(held: Iterable[OperationEntry]) -> set[str]:
    """A bundle has no tags, so an export that comes after it gives them. Returns the digests that gained some."""
    tags = {entry.manifest.digest: entry.tags for entry in held if entry.tags}
    untagged = set(Operation.objects.filter(pk__among=tags, tags=[]).values_list("pk", flat=True))
    update(Operation, [{"digest": digest, "tags": list(tags[digest])} for digest in untagged])
    return untagged


def write_aliases(entries: list[AliasEntry]) -> set[str]:
    """Returns the digests of the operations that gained one."""
    given = {(entry.operation_digest, entry.alias) for entry in entries}
    held = Alias.objects.filter(operation__among={digest for digest, _ in given})
    new = given - set(held.values_list("operation", "name"))
    insert(Alias, [{"operation_id": digest, "name": name} for digest, name in sorted(new)])
    return {digest for digest, _ in new}


def write_workloads(entries: Iterable[WorkloadEntry]) -> set[str]:
    """Returns the digests of the operations that gained one."""
    new = not_yet_held(Workload, entries, key=lambda entry: entry.manifest.digest)
    operations = held_operations({entry.manifest.spec["operationSpecDigest"] for entry in new})
    new_rows = []
    for entry in new:
        operation_digest = entry.manifest.spec["operationSpecDigest"]
        if operation_digest not in operations:
            raise RecordError(missing_operation(operation_digest, entry.line))
        new_rows.append(rows.workload_row(entry.manifest, operations[operation_digest].spec))
    insert(Workload, new_rows)
    return set(operations)


def write_manifests(model: type[Protocol | Environment], manifests: Iterable[Manifest[Any]]) -> None:
    new = not_yet_held(model, manifests, key=lambda manifest: manifest.digest)
    insert(model, map(rows.manifest_row, new))


def write_files(files: Iterable[File]) -> list[str]:
    """Returns the digests of those that are new."""
    new = not_yet_held(Artifact, files, key=lambda file: file.digest)
    insert(Artifact, map(rows.artifact_row, new))
    return [file.digest for file in new]


def write_provenances(files: Iterable[File]) -> None:
    """For files that are stored. The first provenance that a file is given stays."""
    provenances = {file.digest: file.provenance for file in files if file.provenance}
    lacking = Artifact.objects.filter(pk__among=provenances, origin_url="", license="", notice="")
    digests = lacking.values_list("pk", flat=True) if provenances else ()
    update(Artifact, [rows.provenance_row(digest, provenances[digest]) for digest in digests])


def write_takedowns(entries: Iterable[TakedownEntry]) -> None:
    """A body that this index holds stays: only its own moderators can remove one."""
    new = not_yet_held(Artifact, entries, key=lambda entry: entry.digest)
    insert(Artifact, map(asdict, new))
