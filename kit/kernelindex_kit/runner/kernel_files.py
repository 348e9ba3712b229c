"""The user's files that make up one thing to measure, and measuring it into a bundle."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kernelindex_kit import harness
from kernelindex_kit.harness import Batch
from kernelindex_kit.harness.gpumode.subject import task_subject
from kernelindex_kit.harness.subjects import Subject, definition_subject, module_subject
from kernelindex_kit.importers.measurement import bundle_of
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.manifest import IMPLEMENTATION
from kernelindex_kit.records.measurement import Case, Measurement


@dataclass(frozen=True, slots=True)
class KernelFiles:
    # A KernelBench problem, a definition, or the task.yml of a GPU MODE task.
    problem: Path
    # A file with a ModelNew, a solution or a submission. Without one, the reference itself is measured.
    candidate: Path | None = None
    workloads: Path | None = None
    case: int | None = None
    compiled: bool = False
    author: str | None = None
    # What a KernelBench problem is cast to. With fp32 it runs as it is written.
    precision: str = "fp32"
    # Measure a GPU MODE task at the sizes of its tests, and not of its benchmarks.
    tests: bool = False
    # The folder from which the paths of recorded inputs start.
    recorded_in: Path | None = None

    @property
    def is_task(self) -> bool:
        return self.problem.suffix.lower() in (".yml", ".yaml")

    def subject(self, seen: Case | None = None) -> Subject:
        """`seen` is a case that has run, and gives the shapes that the problem's code does not show."""
        subject = self._read(seen)
        if not self.author:
            return subject
        code = subject.implementation
        credited = IMPLEMENTATION.build({**code.metadata, "authors": [{"name": self.author}]}, code.spec)
        return replace(subject, implementation=credited)

    def measure(self, task_options: dict[str, Any], batch: Batch | None = None) -> tuple[Bundle, Measurement]:
        measure = batch.measure if batch else harness.measure
        measurement = measure(self.subject().task(**task_options))
        if measurement["status"] == "invalid_reference":
            raise RecordError(f"{self.problem}: {measurement['check']['reason']}")
        subject = self.subject(seen=next(iter(measurement["cases"]), None))
        bundle = bundle_of(measurement, subject.operation, subject.workload, subject.implementation, subject.files)
        return bundle, measurement

    def _read(self, seen: Case | None) -> Subject:
        if self.is_task:
            if self.workloads or self.compiled or self.precision != "fp32":
                raise RecordError("--workloads, --compile and --precision do not go with a GPU MODE task.")
            return task_subject(self.problem, self.candidate, case=self.case, tests=self.tests)
        if self.tests:
            raise RecordError("--tests goes with a GPU MODE task.")
        if self.problem.suffix.lower() != ".json":
            if self.workloads or self.case:
                raise RecordError("--workloads and --case go with a definition. A problem has its own sizes.")
            return module_subject(
                self.problem, self.candidate, compiled=self.compiled, precision=self.precision, seen=seen
            )
        if self.precision != "fp32":
            raise RecordError("--precision goes with a KernelBench problem. A definition states its own dtypes.")
        if not self.candidate:
            raise RecordError("A definition needs --candidate, its solution's JSON file.")
        workloads = self.workloads or self.problem.with_name("workload.jsonl")
        return definition_subject(self.problem, self.candidate, workloads, case=self.case, recorded_in=self.recorded_in)
