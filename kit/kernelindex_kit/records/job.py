"""What the index hands a runner: a claim to measure again, with its code."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

import orjson
from pydantic import StringConstraints, TypeAdapter, with_config

from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.attached import AttachedRole, manifests_by_role
from kernelindex_kit.records.bundle import Bundle, parse_bundle, reference_digest
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.kinds.workload import WorkloadSpec
from kernelindex_kit.records.manifest import Manifest
from kernelindex_kit.records.validation import STRICT, validate
from kernelindex_kit.records.values import Digest

# The name of the Celery task that wakes a runner.
RUN_JOB = "runner.run_job"

JobId = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){4}[0-9a-f]{8}$")]
Nonce = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{32}$")]


def queue_of(hardware: str) -> str:
    return f"runner.{hardware}"


@dataclass(frozen=True, slots=True)
class Claim:
    """A published run with every manifest that it names, so its digest vouches for all of them."""

    run: Manifest[BenchmarkRun]
    protocol: Manifest[BenchmarkProtocol]
    environment: Manifest[ExecutionEnvironment]
    operation: Manifest[OperationSpec]
    workload: Manifest[WorkloadSpec]
    implementation: Manifest[ImplementationRevision]
    files: tuple[File, ...] = ()
    # The digest of each file that the index attached, by its role. The run's digest does not vouch for these.
    attached: Mapping[str, str] = field(default_factory=dict)

    @property
    def attachments(self) -> list[tuple[str, str, str]]:
        """For each attached file: the digest of the manifest that it is attached to, its role, and its own digest."""
        manifests = manifests_by_role(
            operation=self.operation.digest, workload=self.workload.digest, implementation=self.implementation.digest
        )
        return [(manifests[role], role, digest) for role, digest in self.attached.items()]

    @property
    def document(self) -> dict[str, Any]:
        bundle = Bundle(
            run=self.run,
            protocol=self.protocol,
            environment=self.environment,
            operation=self.operation,
            workload=self.workload,
            implementation=self.implementation,
            artifacts=self.files,
        )
        document = bundle.document
        if self.attached:
            document["attached"] = dict(self.attached)
        return document


class _BeyondTheBundle(TypedDict):
    attached: NotRequired[dict[AttachedRole, Digest]]


_BEYOND_THE_BUNDLE = TypeAdapter(_BeyondTheBundle)


def parse_claim(document: Any) -> Claim:
    attached: Mapping[Any, str] = validate(_BEYOND_THE_BUNDLE, document, "claim").get("attached", {})
    bundle = parse_bundle({key: value for key, value in document.items() if key != "attached"})
    if not (bundle.operation and bundle.workload and bundle.implementation):
        raise RecordError(Problem("must hold its operation, workload and implementation", "claim"))
    if "reference" in attached and reference_digest(bundle.operation.spec):
        raise RecordError(Problem("cannot replace the reference that the operation names", "claim.attached.reference"))
    return Claim(
        run=bundle.run,
        protocol=bundle.protocol,
        environment=bundle.environment,
        operation=bundle.operation,
        workload=bundle.workload,
        implementation=bundle.implementation,
        files=bundle.artifacts,
        attached=attached,
    )


@dataclass(frozen=True, slots=True)
class Job:
    id: str
    # New with each lease, so a result fits one attempt at one job.
    nonce: str
    # Trusted code may run where no sandbox can be made.
    trusted: bool
    claim: Claim

    @property
    def document(self) -> dict[str, Any]:
        return {"id": self.id, "nonce": self.nonce, "trusted": self.trusted, "claim": self.claim.document}


@with_config(STRICT)
class _JobDocument(TypedDict):
    id: JobId
    nonce: Nonce
    trusted: bool
    claim: Any


_JOB = TypeAdapter(_JobDocument)


def parse_job(document: Any) -> Job:
    job = validate(_JOB, document)
    return Job(job["id"], job["nonce"], job["trusted"], parse_claim(job["claim"]))


def read_file[T](path: Path, parse: Callable[[Any], T]) -> T:
    """A job file or a result file. Whatever is wrong with it is a `RecordError` with its name."""
    try:
        return parse(orjson.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise RecordError(f"{path}: {error.strerror}") from None
    except (orjson.JSONDecodeError, UnicodeError) as error:
        raise RecordError(f"{path}: is not valid JSON: {error}") from None
    except RecordError as error:
        raise RecordError(f"{path}: {error}") from None
