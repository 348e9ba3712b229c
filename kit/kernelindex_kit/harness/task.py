"""What the harness is asked to do, and the two ways in which it ends without a measurement."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import WorkloadSpec
from kernelindex_kit.records.manifest import Manifest
from kernelindex_kit.records.measurement import Cache, Timer


class RunnerTrouble(Exception):
    """This machine could not do the job. It says nothing about the kernel."""


class Cancelled(Exception):
    """The task's `cancelled` answered true, and its processes are gone."""


@dataclass(frozen=True, slots=True)
class Machine:
    # "cpu", "cuda", "cuda:N", or "auto" for CUDA where PyTorch finds it.
    device: str = "auto"
    # PyTorch's CPU threads; by default one for each core that this process may use, but one.
    threads: int | None = None


@dataclass(frozen=True, slots=True)
class Limits:
    # For each case, compilation included.
    seconds: float = 900
    # Host memory of the judge and the candidate together; 90% of what is free by default.
    memory_bytes: int | None = None
    processes: int = 256

    @property
    def time_limit_fact(self) -> dict[str, str]:
        """For the telemetry of a job that timed out, since the limit is no part of the protocol."""
        return {"time limit (s)": f"{self.seconds:g}"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Task:
    operation: Manifest[OperationSpec]
    workload: Manifest[WorkloadSpec]
    implementation: Manifest[ImplementationRevision]
    # The reference and the kernel's code, by digest.
    texts: Mapping[str, str]
    # The digests of files by their roles. Each stands in where the manifests name no file for that role.
    attached: Mapping[str, str] = field(default_factory=dict)
    # Trusted code also runs where no sandbox can be made.
    trusted: bool = False
    # Turn it off for trusted code on a host whose GPU cannot be reached from inside the sandbox.
    sandbox: bool = True
    # The sandbox shows only the system and Python. These stay hidden even if they lie inside those.
    hidden: tuple[Path, ...] = ()
    machine: Machine = Machine()
    limits: Limits = Limits()
    # Timed calls for each case. It is part of the protocol, so another number opens another comparison group.
    samples: int = 100
    # These two are part of the protocol as well. A rerun takes them from its claim.
    cache: Cache = "flushed"
    timer: Timer = "events"
    # Asked several times a second, from the thread that called `measure`.
    cancelled: Callable[[], bool] = lambda: False
