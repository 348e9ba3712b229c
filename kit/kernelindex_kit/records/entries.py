"""Catalog entries that stand apart from any one run, as an export lists them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.attached import AttachedRole
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.project import SoftwareProject
from kernelindex_kit.records.kinds.workload import WorkloadSpec
from kernelindex_kit.records.manifest import Manifest


@dataclass(frozen=True, slots=True)
class SourceEntry:
    """A source's terms. What the export leaves unsaid is empty."""

    slug: str
    name: str = ""
    url: str = ""
    license: str = ""
    attribution: str = ""


@dataclass(frozen=True, slots=True)
class ProjectEntry:
    slug: str
    name: str
    url: str = ""
    manifest: Manifest[SoftwareProject] | None = None


@dataclass(frozen=True, slots=True)
class OperationEntry:
    manifest: Manifest[OperationSpec]
    slug: str = ""
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class AliasEntry:
    operation_digest: str
    alias: str


@dataclass(frozen=True, slots=True)
class WorkloadEntry:
    manifest: Manifest[WorkloadSpec]
    line: int | None = None


@dataclass(frozen=True, slots=True)
class ImplementationEntry:
    manifest: Manifest[ImplementationRevision]
    project_slug: str
    slug: str = ""
    # Used only where the manifest states no licence.
    license: str = ""


@dataclass(frozen=True, slots=True)
class LicenseEntry:
    """The licence of a file of source code, for the implementations whose manifests state none."""

    source_digest: str
    license: str


@dataclass(frozen=True, slots=True)
class AttachedEntry:
    """Attaches a file to an operation, a workload or an implementation. The file itself is a record before this one."""

    manifest_digest: str
    role: AttachedRole
    digest: str
    attached_at: datetime
    # False for one that has been replaced, which is kept for the verdicts that were reached with it.
    in_use: bool = True
    line: int | None = None
    # An importer's run may be held already under another manifest. Its file is then passed over, and is no error.
    is_optional: bool = False


@dataclass(frozen=True, slots=True)
class TaskEntry:
    """A GPU MODE task. `publish` passes over it: `ingest` attaches it to the operations that name its path."""

    # Of its task.yml, in gpu-mode/reference-kernels.
    path: str
    reference: File


@dataclass(frozen=True, slots=True)
class TakedownEntry:
    """What is left of an artifact that was taken down."""

    digest: str
    file_name: str
    media_type: str
    size: int
    removed_at: datetime


@dataclass(frozen=True, slots=True)
class SignedResultEntry:
    """A rerun's result, not yet checked. `publish` passes over it, since only `reruns` can check it."""

    row: dict[str, Any]
    line: int


# Anything that an importer can give and `publish` can take.
Record = (
    Bundle
    | File
    | SourceEntry
    | ProjectEntry
    | OperationEntry
    | AliasEntry
    | WorkloadEntry
    | ImplementationEntry
    | LicenseEntry
    | AttachedEntry
    | TaskEntry
    | TakedownEntry
    | SignedResultEntry
)


def records_of[Kind](kind: type[Kind], records: list[Record]) -> list[Kind]:
    return [record for record in records if isinstance(record, kind)]
