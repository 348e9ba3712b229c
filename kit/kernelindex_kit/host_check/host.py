"""The machine under check, and one way to measure on it."""

from dataclasses import dataclass
from pathlib import Path
from time import monotonic

from kernelindex_kit.harness import Batch, Machine
from kernelindex_kit.harness.subjects import module_subject
from kernelindex_kit.records.measurement import Measurement


@dataclass(slots=True)
class Host:
    machine: Machine
    batch: Batch
    # By `time.monotonic`.
    deadline: float
    # Turned off once the sandbox has been found not to work here.
    sandbox: bool = True

    @property
    def has_gpu(self) -> bool:
        return self.machine.device != "cpu"

    def seconds_left(self) -> float:
        return self.deadline - monotonic()

    def is_out_of_time(self) -> bool:
        return self.seconds_left() <= 0

    def stop(self) -> None:
        self.deadline = monotonic()

    def measure(self, problem: Path, kernel: Path | None = None, *, samples: int) -> Measurement:
        """For the check's own kernels, which are trusted."""
        task = module_subject(problem, kernel).task(
            machine=self.machine,
            samples=samples,
            trusted=True,
            sandbox=self.sandbox,
            cancelled=self.is_out_of_time,
        )
        return self.batch.measure(task)
