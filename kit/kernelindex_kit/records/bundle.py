"""One run with all that it refers to."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, NotRequired, TypedDict
from uuid import UUID

from pydantic import StringConstraints, TypeAdapter, with_config

from kernelindex_kit.records.artifact import File, Provenance
from kernelindex_kit.records.conventions import inputs_digest, workloads_digest
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.project import SoftwareProject
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.kinds.workload import WorkloadSpec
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
from kernelindex_kit.records.validation import STRICT, validate
from kernelindex_kit.records.values import NO_NUL, Digest, Text100, Text200, Token

_ROLES: tuple[ManifestRole[Any], ...] = (OPERATION, WORKLOAD, PROJECT, IMPLEMENTATION, RUN, PROTOCOL, ENVIRONMENT)


@dataclass(frozen=True, slots=True)
class History:
    """What an importer knows of a run beyond its manifests. A bundle file cannot set any of it."""

    id: UUID | None = None
    published_at: datetime | None = None
    # The source's slug, where it is not the one that the manifest names.
    source: str = ""
    # Why the number may not describe the code it names. Such a run is neither ranked nor rerun.
    caveat: str = ""
    retracted_at: datetime | None = None
    retraction_reason: str = ""
    # A moderator has reversed its retraction.
    reinstated: bool = False
    # A run's id, or any other key by which the index may know it.
    supersedes: UUID | str | None = None
    superseded_by: UUID | None = None
    # Its other ids and digests.
    aliases: tuple[str, ...] = ()
    # The role and digest of each artifact that came with it although no manifest names it.
    attachments: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, slots=True)
class Bundle:
    """Operation, workload and implementation may be left out when the index already holds them."""

    run: Manifest[BenchmarkRun]
    protocol: Manifest[BenchmarkProtocol]
    environment: Manifest[ExecutionEnvironment]
    operation: Manifest[OperationSpec] | None = None
    workload: Manifest[WorkloadSpec] | None = None
    implementation: Manifest[ImplementationRevision] | None = None
    project: Manifest[SoftwareProject] | None = None
    artifacts: tuple[File, ...] = ()
    history: History = field(default_factory=History)
    # Where it stands in its file, for error messages.
    line: int | None = None

    def __post_init__(self) -> None:
        problems = self._mismatched_manifests() + self._mismatched_artifacts()
        if problems:
            raise RecordError(*problems).at_line(self.line)

    @property
    def document(self) -> dict[str, Any]:
        """The JSON form, which `parse_bundle` reads back."""
        document: dict[str, Any] = {}
        for role in _ROLES:
            if manifest := getattr(self, role.name):
                document[role.name] = manifest.document
        if self.artifacts:
            document["artifacts"] = [_file_document(file) for file in self.artifacts]
        return document

    def _mismatched_manifests(self) -> list[Problem]:
        """Each manifest that the bundle carries must be the one that its run or its workload names by digest."""
        spec = self.run.spec
        links: list[tuple[str, str, Manifest[Any] | None]] = [
            ("run.spec.protocolDigest", spec["protocolDigest"], self.protocol),
            ("run.spec.environmentDigest", spec["environmentDigest"], self.environment),
            ("run.spec.workloadDigest", spec["workloadDigest"], self.workload),
            ("run.spec.implementationDigest", spec["implementationDigest"], self.implementation),
        ]
        if self.workload:
            operation_digest = self.workload.spec["operationSpecDigest"]
            links.append(("workload.spec.operationSpecDigest", operation_digest, self.operation))
        return [
            Problem(f"names {named}, but the {carried.kind} in this bundle is {carried.digest}", path)
            for path, named, carried in links
            if carried and carried.digest != named
        ]

    def _mismatched_artifacts(self) -> list[Problem]:
        """Each artifact must be the file that the manifests name for its role, if they name one."""
        if not self.artifacts:
            return []
        digests_by_role = {"raw_samples": samples_digest(self.run.spec), "logs": logs_digest(self.run.spec)}
        if self.implementation:
            digests_by_role["source"] = source_digest(self.implementation.spec)
        if self.operation:
            digests_by_role["reference"] = reference_digest(self.operation.spec)
        problems = []
        for index, file in enumerate(self.artifacts):
            named = digests_by_role.get(file.role)
            if named and named != file.digest:
                cause = f"is {file.digest}, but the manifests name {named} as the {file.role}"
                problems.append(Problem(cause, f"artifacts[{index}].digest"))
        return problems


def samples_digest(run: BenchmarkRun) -> str:
    """A run can name its raw samples in two places. Like the three below, this is empty where none is named."""
    if "timing" in run and "rawSamples" in run["timing"]:
        return run["timing"]["rawSamples"]["digest"]
    ref = run.get("evidence", {}).get("rawSamples")
    return ref["digest"] if ref else ""


def logs_digest(run: BenchmarkRun) -> str:
    ref = run.get("evidence", {}).get("logs")
    return ref["digest"] if ref else ""


def source_digest(implementation: ImplementationRevision) -> str:
    """The digest of its source code."""
    return implementation["source"]["contentDigest"] if "source" in implementation else ""


def reference_digest(operation: OperationSpec) -> str:
    if "reference" not in operation:
        return ""
    ref = operation["reference"].get("artifact")
    return ref["digest"] if ref else ""


def named_files(
    operation: OperationSpec, workload: WorkloadSpec, implementation: ImplementationRevision
) -> dict[str, str]:
    """The digest of each file that running it needs and that these manifests name, by its role."""
    named = {
        "source": source_digest(implementation),
        "reference": reference_digest(operation),
        "workloads": workloads_digest(workload),
        "inputs": inputs_digest(workload),
    }
    return {role: digest for role, digest in named.items() if digest}


class _FileDocument(TypedDict):
    role: Token
    fileName: Text200
    mediaType: Text100
    digest: Digest
    text: Annotated[str, StringConstraints(pattern=NO_NUL)]
    provenance: NotRequired[Provenance]


@with_config(STRICT)
class _BundleDocument(TypedDict):
    run: Any
    protocol: Any
    environment: Any
    operation: NotRequired[Any]
    workload: NotRequired[Any]
    implementation: NotRequired[Any]
    project: NotRequired[Any]
    artifacts: NotRequired[list[_FileDocument]]


_BUNDLE = TypeAdapter(_BundleDocument)


def parse_bundle(document: Any, *, line: int | None = None) -> Bundle:
    """One error lists the problems of all its manifests and artifacts."""
    try:
        checked = validate(_BUNDLE, document)
    except RecordError as error:
        raise error.at_line(line) from None

    problems: list[Problem] = []
    manifests: dict[str, Any] = {}
    for role in _ROLES:
        if role.name not in document:
            continue
        try:
            manifests[role.name] = role.parse(document[role.name])
        except RecordError as error:
            problems += error.problems

    files = []
    for index, given in enumerate(checked.get("artifacts", [])):
        file = File.of(given["role"], given["fileName"], given["mediaType"], given["text"], given.get("provenance"))
        if file.digest != given["digest"]:
            problems.append(Problem(f"does not match the text, which is {file.digest}", f"artifacts[{index}].digest"))
        files.append(file)

    if problems:
        raise RecordError(*problems).at_line(line)
    return Bundle(**manifests, artifacts=tuple(files), line=line)


def _file_document(file: File) -> _FileDocument:
    document: _FileDocument = {
        "role": file.role,
        "fileName": file.file_name,
        "mediaType": file.media_type,
        "digest": file.digest,
        "text": file.text,
    }
    if file.provenance:
        document["provenance"] = file.provenance
    return document
