"""The files that a rerun of a run needs, and whether the index holds each."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.db.models import CharField, QuerySet, Value

from backplane.prepared import prepared
from kernelindex_kit.records.artifact import Provenance
from kernelindex_kit.records.bundle import named_files
from runs.models import Artifact, AttachedFile, Run
from runs.models.artifacts import provenance_of

_COLUMNS = ("digest", "file_name", "size", "removed_at", "origin_url", "license", "notice")
_NOUNS = {
    "source": "source code",
    "reference": "reference",
    "solution": "whole solution",
    "workloads": "file of cases",
    "inputs": "recorded inputs",
}


class NeededFile(NamedTuple):
    role: str
    digest: str
    state: Literal["held", "taken down", "not held"] = "not held"
    file_name: str = ""
    size: int = 0
    provenance: Provenance | None = None
    # No manifest names it, so no digest in the run's record vouches for it.
    is_attached: bool = False

    @property
    def noun(self) -> str:
        return _NOUNS[self.role]


class _Stored(NamedTuple):
    # Empty unless the row stands for an `AttachedFile`, like the role.
    manifest_digest: str
    role: str
    digest: str
    file_name: str
    size: int
    removed_at: datetime | None
    origin_url: str
    license: str
    notice: str


def needed_files(run: Run) -> list[NeededFile]:
    """The source code comes first, if the run names any. One that names no file at all needs none."""
    named = _named_files(run)
    if not named:
        return []
    digests = [named.get(role, "") for role in ("source", "reference", "workloads", "inputs")]
    stored = [_Stored(*row) for row in _stored_for_one_run(*digests, *_manifest_digests(run))]
    by_digest = {row.digest: row for row in stored}
    return _needed(named, by_digest, [row for row in stored if row.role])


def needed_files_of_all(runs: list[Run]) -> dict[UUID, list[NeededFile]]:
    """What `needed_files` gives for each, in one query."""
    named = {run.pk: _named_files(run) for run in runs}
    digests = {digest for files in named.values() for digest in files.values()}
    manifests = {digest for run in runs for digest in _manifest_digests(run)}
    artifacts = Artifact.objects.filter(pk__among=digests)
    rows = _both(artifacts, AttachedFile.objects.filter(manifest_digest__among=manifests))

    by_digest = {}
    by_manifest = defaultdict(list)
    for row in map(_Stored._make, rows):
        by_digest[row.digest] = row
        by_manifest[row.manifest_digest].append(row)
    needed = {}
    for run in runs:
        attached = [row for digest in _manifest_digests(run) for row in by_manifest[digest]]
        needed[run.pk] = _needed(named[run.pk], by_digest, attached)
    return needed


def distinct(files: Iterable[NeededFile]) -> list[NeededFile]:
    """Each under its first role. A baseline is its own reference."""
    by_digest: dict[str, NeededFile] = {}
    for file in files:
        by_digest.setdefault(file.digest, file)
    return list(by_digest.values())


def attached_digests(files: Iterable[NeededFile]) -> dict[str, str]:
    """By role."""
    return {file.role: file.digest for file in files if file.is_attached}


@prepared
def _stored_for_one_run(
    source: str, reference: str, workloads: str, inputs: str, operation: str, workload: str, implementation: str
) -> QuerySet[Artifact, Any]:
    artifacts = Artifact.objects.filter(pk__in=[source, reference, workloads, inputs])
    return _both(artifacts, AttachedFile.objects.filter(manifest_digest__in=[operation, workload, implementation]))


def _both(artifacts: QuerySet[Artifact], attached: QuerySet[AttachedFile]) -> QuerySet[Artifact, Any]:
    blank = Value("", CharField())
    named_rows = artifacts.annotate(manifest=blank, role=blank).values_list("manifest", "role", *_COLUMNS)
    columns = [f"artifact__{column}" for column in _COLUMNS]
    return named_rows.union(attached.filter(in_use=True).values_list("manifest_digest", "role", *columns), all=True)


def _needed(named: Mapping[str, str], by_digest: Mapping[str, _Stored], attached: list[_Stored]) -> list[NeededFile]:
    files = [_file(role, digest, by_digest.get(digest)) for role, digest in named.items()]
    for row in sorted(attached, key=lambda row: list(_NOUNS).index(row.role)):
        if row.role not in named:
            files.append(_file(row.role, row.digest, row)._replace(is_attached=True))
    return files


def _file(role: str, digest: str, stored: _Stored | None) -> NeededFile:
    if not stored:
        return NeededFile(role, digest)
    provenance = provenance_of(stored.origin_url, stored.license, stored.notice)
    state: Literal["held", "taken down"] = "taken down" if stored.removed_at else "held"
    return NeededFile(role, digest, state, stored.file_name, stored.size, provenance)


def _named_files(run: Run) -> dict[str, str]:
    group = run.group
    return named_files(group.operation.manifest.spec, group.workload.manifest.spec, run.implementation.manifest.spec)


def _manifest_digests(run: Run) -> tuple[str, str, str]:
    return run.group.operation_id, run.group.workload_id, run.implementation_id
