"""A checked manifest with its digest and canonical text."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import orjson
from pydantic import TypeAdapter, with_config

from kernelindex_kit.records.digests import canonical_json, text_digest
from kernelindex_kit.records.errors import Problem, RecordError, field_path
from kernelindex_kit.records.kinds.envelope import Metadata
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.project import SoftwareProject
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.kinds.workload import WorkloadCase, WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.validation import STRICT, validate

API_VERSION = "kernelindex.dev/v1alpha1"


@with_config(STRICT)
class _Document[Spec](TypedDict):
    apiVersion: Literal["kernelindex.dev/v1alpha1"]
    kind: str
    metadata: Metadata
    spec: Spec


@dataclass(frozen=True, slots=True)
class Manifest[Spec]:
    """Make one with a role's `parse` or `build`. The digest covers the kind and the spec, and not the metadata."""

    kind: str
    metadata: Metadata
    spec: Spec
    digest: str
    text: str

    @classmethod
    def stored(cls, text: str, digest: str) -> "Manifest[Any]":
        """Reopen canonical text that was checked when it was published."""
        document = orjson.loads(text)
        return cls(document["kind"], document["metadata"], document["spec"], digest, text)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the text and the digest. An ingest pickles every manifest, so their size matters."""
        return self.stored, (self.text, self.digest)

    @property
    def document(self) -> dict[str, Any]:
        return {"apiVersion": API_VERSION, "kind": self.kind, "metadata": self.metadata, "spec": self.spec}

    @property
    def title(self) -> str:
        """Always one line, since it goes into the subjects of mail."""
        return " ".join(self.metadata.get("title", "").split()) or self.metadata["name"]


class ManifestRole[Spec]:
    """A place in a bundle, and the manifest kinds that may fill it."""

    def __init__(self, name: str, *specs: type) -> None:
        self.name = name
        self._adapters: dict[str, TypeAdapter[Any]] = {
            spec.__name__: TypeAdapter(_Document[spec])  # type: ignore[valid-type]
            for spec in specs
        }

    def parse(self, document: Any) -> Manifest[Spec]:
        if not isinstance(document, dict):
            raise RecordError(Problem("must be a manifest: an object with apiVersion, kind, metadata, spec", self.name))
        kind = document.get("kind")
        if not isinstance(kind, str) or kind not in self._adapters:
            kinds = " or ".join(self._adapters)
            raise RecordError(Problem(f"must be {kinds}", field_path([self.name, "kind"])))
        checked = validate(self._adapters[kind], document, self.name)
        metadata, spec = checked["metadata"], checked["spec"]

        # Canonical JSON is put together from its keys in order, so that the spec is serialised only once.
        before_metadata = f'{{"apiVersion":"{API_VERSION}","kind":"{kind}",'
        after_metadata = f'"spec":{canonical_json(spec)}}}'
        digest = text_digest(before_metadata + after_metadata)
        text = f'{before_metadata}"metadata":{canonical_json(metadata)},{after_metadata}'
        return Manifest(kind, metadata, spec, digest, text)

    def build(self, metadata: Metadata, spec: Spec, *, kind: str = "") -> Manifest[Spec]:
        """Make a manifest, of this role's first kind unless another is named."""
        kind = kind or next(iter(self._adapters))
        return self.parse({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec})


OPERATION = ManifestRole[OperationSpec]("operation", OperationSpec)
WORKLOAD = ManifestRole[WorkloadSpec]("workload", WorkloadCase, WorkloadSuite)
PROJECT = ManifestRole[SoftwareProject]("project", SoftwareProject)
IMPLEMENTATION = ManifestRole[ImplementationRevision]("implementation", ImplementationRevision)
PROTOCOL = ManifestRole[BenchmarkProtocol]("protocol", BenchmarkProtocol)
ENVIRONMENT = ManifestRole[ExecutionEnvironment]("environment", ExecutionEnvironment)
RUN = ManifestRole[BenchmarkRun]("run", BenchmarkRun)
