"""Writing what runs refer to. What is new is added, and no manifest changes."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any, TypeVar

from django.db import models

from backplane.bulk import insert, update
from kernelindex_kit.policy.sources import KNOWN_SOURCES, MEMBER_PREFIX, known_source
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.entries import (
    AliasEntry,
    ImplementationEntry,
    LicenseEntry,
    OperationEntry,
    ProjectEntry,
    SourceEntry,
    TakedownEntry,
    WorkloadEntry,
)
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.manifest import Manifest
from runs.models import (
    Alias,
    Artifact,
    Environment,
    Implementation,
    Operation,
    Project,
    Protocol,
    Source,
    Workload,
)
from runs.publishing import rows

T = TypeVar("T")
# An implementation, with its project where that may be new.
Filed = tuple[ImplementationEntry, ProjectEntry | None]


def unheld(model: type[models.Model], items: Iterable[T], key: Callable[[T], Any]) -> list[T]:
    """The first of `items` for each primary key that the table lacks."""
    first: dict[Any, T] = {}
    for item in items:
        first.setdefault(key(item), item)
    held = set(model._default_manager.filter(pk__among=first).values_list("pk", flat=True)) if first else set()
    return [item for pk, item in first.items() if pk not in held]


def absent(model: type[models.Model], digests: Iterable[str]) -> set[str]:
    return set(unheld(model, digests, lambda digest: digest))


def missing(path: str, what: str, digest: str, line: int | None) -> Problem:
    return Problem(f"names the {what} {digest}, which neither this file nor the index holds", path, line)


def missing_operation(digest: str, line: int | None) -> Problem:
    return missing("workload.spec.operationSpecDigest", "operation", digest, line)


def write_sources(entries: list[SourceEntry]) -> None:
    """An export's terms replace those of an earlier export, and never those of the index's own table."""
    new = unheld(Source, entries, lambda entry: entry.slug)
    insert(Source, ({"slug": entry.slug, "trusted": known_source(entry.slug).trusted} for entry in new))
    for entry in entries:
        stated = {f"stated_{name}": value for name, value in asdict(entry).items() if value and name != "slug"}
        if stated and entry.slug not in KNOWN_SOURCES:
            Source.objects.filter(pk=entry.slug).update(**stated)


def write_projects(entries: Iterable[ProjectEntry]) -> None:
    insert(Project, map(rows.project_row, unheld(Project, entries, lambda entry: entry.slug)))


def write_operations(entries: list[OperationEntry]) -> set[str]:
    new = [rows.operation_row(entry) for entry in unheld(Operation, entries, lambda entry: entry.manifest.digest)]
    taken = set(Operation.objects.filter(slug__among=[row["slug"] for row in new]).values_list("slug", flat=True))
    for row in new:
        if row["slug"] in taken:
            row["slug"] += f"-{row['digest'][7:19]}"
        taken.add(row["slug"])
    insert(Operation, new)
    written = {row["digest"] for row in new}
    # A bundle has no tags, so an export that comes after it fills them in.
    tags = {
        entry.manifest.digest: entry.tags for entry in entries if entry.tags and entry.manifest.digest not in written
    }
    for digest in list(Operation.objects.filter(pk__among=tags, tags=[]).values_list("pk", flat=True)):
        Operation.objects.filter(pk=digest).update(tags=tags[digest])
        written.add(digest)
    return written


def write_aliases(entries: list[AliasEntry]) -> set[str]:
    held = Alias.objects.filter(operation__among={entry.operation_digest for entry in entries})
    new = {(entry.operation_digest, entry.alias) for entry in entries} - set(held.values_list("operation", "name"))
    insert(Alias, ({"operation_id": digest, "name": name} for digest, name in sorted(new)))
    return {digest for digest, _ in new}


def write_workloads(entries: Iterable[WorkloadEntry]) -> set[str]:
    """Returns the digests of the operations that gained one."""
    new = unheld(Workload, entries, lambda entry: entry.manifest.digest)
    operations = _operations({entry.manifest.spec["operationSpecDigest"] for entry in new})
    written = []
    for entry in new:
        if (digest := entry.manifest.spec["operationSpecDigest"]) not in operations:
            raise RecordError(missing_operation(digest, entry.line))
        written.append(rows.workload_row(entry.manifest, operations[digest].spec))
    insert(Workload, written)
    return set(operations)


def write_implementations(entries: Iterable[Filed]) -> None:
    insert(Implementation, _filed_rows(unheld(Implementation, entries, lambda pair: pair[0].manifest.digest)))


def write_licenses(entries: Iterable[LicenseEntry]) -> set[str]:
    """Returns the digests of the implementations that gained one."""
    licenses = {entry.source_digest: entry.license for entry in entries}
    unlicensed = Implementation.objects.filter(source_digest__among=licenses, license="")
    files = dict(unlicensed.values_list("digest", "source_digest"))
    update(Implementation, ({"digest": digest, "license": licenses[file]} for digest, file in files.items()))
    return set(files)


def reclaim_implementations(entries: Iterable[Filed]) -> set[str]:
    """What a member submitted before its source brought it takes the source's project, slug and title.

    Returns the digests of those implementations.
    """
    brought = {pair[0].manifest.digest: pair for pair in entries if not pair[0].project_slug.startswith(MEMBER_PREFIX)}
    held = Implementation.objects.filter(pk__among=brought).values_list("digest", "project")
    members = [digest for digest, project in held if project.startswith(MEMBER_PREFIX)]
    for row in _filed_rows([brought[digest] for digest in members]):
        implementation = Implementation.objects.filter(pk=row["digest"])
        implementation.update(project=row["project_id"], slug=row["slug"], title=row["title"])
    return set(members)


def _filed_rows(filed: list[Filed]) -> list[rows.Row]:
    """A project that comes with an implementation is added only here, where the implementation is written."""
    write_projects(project for _, project in filed if project)
    return implementation_rows([entry for entry, _ in filed])


def implementation_rows(entries: list[ImplementationEntry]) -> list[rows.Row]:
    """A title leaves out the names of its operation, so those are looked up."""
    digests = [entry.manifest.spec["operation"]["specDigest"] for entry in entries]
    operations = _operations(set(digests))
    names = defaultdict(list, {digest: [known.title, known.metadata["name"]] for digest, known in operations.items()})
    for digest, alias in Alias.objects.filter(operation__among=operations).values_list("operation", "name"):
        names[digest].append(alias)
    return [rows.implementation_row(entry, names[digest]) for entry, digest in zip(entries, digests, strict=True)]


def write_manifests(model: type[Protocol | Environment], manifests: Iterable[Manifest[Any]]) -> None:
    insert(model, map(rows.manifest_row, unheld(model, manifests, lambda manifest: manifest.digest)))


def write_files(files: Iterable[File]) -> list[str]:
    new = unheld(Artifact, files, lambda file: file.digest)
    insert(
        Artifact,
        (
            {"digest": f.digest, "file_name": f.file_name, "media_type": f.media_type, "size": f.size, "text": f.text}
            for f in new
        ),
    )
    return [file.digest for file in new]


def write_takedowns(entries: Iterable[TakedownEntry]) -> None:
    """A body that this index holds stays: only its own moderators can remove one."""
    insert(Artifact, map(asdict, unheld(Artifact, entries, lambda entry: entry.digest)))


def _operations(digests: set[str]) -> dict[str, Manifest[Any]]:
    stored = Operation.objects.filter(pk__among=digests).values_list("digest", "text")
    return {digest: Manifest.stored(text, digest) for digest, text in stored}
