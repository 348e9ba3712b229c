"""One run with all that it refers to."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, NotRequired
from uuid import UUID

from pydantic import StringConstraints, TypeAdapter, with_config
from typing_extensions import TypedDict

from kernelindex_kit.records.artifact import File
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
        if problems := self._mismatches():
            raise RecordError(*problems).at_line(self.line)

    @property
    def document(self) -> dict[str, Any]:
        """The JSON form, which `parse_bundle` reads back."""
        document: dict[str, Any] = {
            role.name: manifest.document for role in _ROLES if (manifest := getattr(self, role.name))
        }
        if self.artifacts:
            document["artifacts"] = [
                {"role": a.role, "fileName": a.file_name, "mediaType": a.media_type, "digest": a.digest, "text": a.text}
                for a in self.artifacts
            ]
        return document

    def _mismatches(self) -> list[Problem]:
        spec = self.run.spec
        links: list[tuple[str, str, Manifest[Any] | None]] = [
            ("run.spec.protocolDigest", spec["protocolDigest"], self.protocol),
            ("run.spec.environmentDigest", spec["environmentDigest"], self.environment),
            ("run.spec.workloadDigest", spec["workloadDigest"], self.workload),
            ("run.spec.implementationDigest", spec["implementationDigest"], self.implementation),
        ]
        if self.workload:
            links.append(
                ("workload.spec.operationSpecDigest", self.workload.spec["operationSpecDigest"], self.operation)
            )
        problems = [
            Problem(f"names {named}, but the {carried.kind} in this bundle is {carried.digest}", path)
            for path, named, carried in links
            if carried and carried.digest != named
        ]
        named_files = {"raw_samples": samples_digest(spec), "logs": logs_digest(spec)}
        if self.implementation:
            named_files["source"] = source_digest(self.implementation.spec)
        if self.operation:
            named_files["reference"] = reference_digest(self.operation.spec)
        for index, file in enumerate(self.artifacts):
            if (named := named_files.get(file.role, "")) and named != file.digest:
                cause = f"is {file.digest}, but the manifests name {named} as the {file.role}"
                problems.append(Problem(cause, f"artifacts[{index}].digest"))
        return problems


def samples_digest(run: BenchmarkRun) -> str:
    ref = ("timing" in run and run["timing"].get("rawSamples")) or run.get("evidence", {}).get("rawSamples")
    return ref["digest"] if ref else ""


def logs_digest(run: BenchmarkRun) -> str:
    ref = run.get("evidence", {}).get("logs")
    return ref["digest"] if ref else ""


def source_digest(implementation: ImplementationRevision) -> str:
    return implementation["source"]["contentDigest"] if "source" in implementation else ""


def reference_digest(operation: OperationSpec) -> str:
    ref = "reference" in operation and operation["reference"].get("artifact")
    return ref["digest"] if ref else ""


class _FileDocument(TypedDict):
    role: Token
    fileName: Text200
    mediaType: Text100
    digest: Digest
    text: Annotated[str, StringConstraints(pattern=NO_NUL)]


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
    try:
        checked = validate(_BUNDLE, document)
    except RecordError as error:
        raise error.at_line(line) from None
    manifests: dict[str, Any] = {}
    problems: list[Problem] = []
    for role in _ROLES:
        try:
            if role.name in document:
                manifests[role.name] = role.parse(document[role.name])
        except RecordError as error:
            problems += error.problems
    files = []
    for index, given in enumerate(checked.get("artifacts", [])):
        files.append(File.of(given["role"], given["fileName"], given["mediaType"], given["text"]))
        if files[-1].digest != given["digest"]:
            problems.append(
                Problem(f"does not match the text, which is {files[-1].digest}", f"artifacts[{index}].digest")
            )
    if problems:
        raise RecordError(*problems).at_line(line)
    return Bundle(**manifests, artifacts=tuple(files), line=line)
