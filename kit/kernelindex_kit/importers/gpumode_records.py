"""A GPU MODE task as an operation, its workloads and its implementations."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kernelindex_kit.importers.families import family_of
from kernelindex_kit.importers.gpumode_task import GpuModeTask, Line
from kernelindex_kit.importers.kernelbench_problem import PYTHON, ImplementationWithFiles, language_of
from kernelindex_kit.policy.kernelbot import COMPARATOR, REFERENCE_SYMBOL, SUBMISSION_SYMBOL
from kernelindex_kit.records import names
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.implementation import EntryPoint
from kernelindex_kit.records.kinds.workload import SuiteCase, WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.manifest import IMPLEMENTATION, OPERATION, WORKLOAD, Manifest

TEST_PREFIX = "test-"


class TaskRecords:
    def __init__(self, task: GpuModeTask, reference: File, name: str, description: str) -> None:
        self.task = task
        self.reference = reference
        metadata = names.titled(name, f"gpumode-task-{name}")
        if description:
            metadata["description"] = description[:2000]
        axes = {axis for line in [*task["tests"], *task["benchmarks"]] for axis in axes_of(line)}
        self.operation = OPERATION.build(
            metadata,
            {
                "family": family_of(name),
                "axes": {axis: {"role": "variable", "type": "integer"} for axis in sorted(axes)},
                # Only running the task would show its tensors.
                "inputs": [{"name": "data"}],
                "outputs": [{"name": "output"}],
                "semantics": {"mutation": "none", "determinism": "unspecified"},
                "reference": {"language": "python", "artifact": self.reference.ref},
            },
        )

    def workload(self, *, case: int | None = None, tests: bool = False) -> Manifest[WorkloadSpec]:
        """The benchmarks that the leaderboard scores, or else the task's tests. `case` picks one, counting from 1."""
        kind = "test" if tests else "benchmark"
        lines = self.task["tests"] if tests else self.task["benchmarks"]
        if not lines:
            raise RecordError("has no tests")
        if case and case > len(lines):
            raise RecordError(f"has {len(lines)} {kind}s, so there is no case {case}")
        if not case and not tests and self.task["rankingBy"] == "last":
            case = len(lines)
        cases: list[SuiteCase] = [
            {"externalId": case_id(index, line, is_test=tests), "axes": axes_of(line)}
            for index, line in enumerate(lines)
            if not case or index == case - 1
        ]
        is_geometric = self.task["rankingBy"] == "geom" and len(cases) > 1
        suite: WorkloadSuite = {
            "operationSpecDigest": self.operation.digest,
            "cases": cases,
            "correctness": {"comparator": COMPARATOR},
            "aggregation": {"metric": "latency", "statistic": "geomean" if is_geometric else "mean"},
        }
        label = f"{kind} {case}" if case else f"{kind}s"
        return WORKLOAD.build(names.titled(f"{self.operation.title} · {label}"), suite, kind="WorkloadSuite")

    def baseline(self) -> ImplementationWithFiles:
        entry: EntryPoint = {"language": "python", "symbol": REFERENCE_SYMBOL}
        return self._implementation("reference", entry, replace(self.reference, role="source"))

    def submission(self, text: str, file_name: str) -> ImplementationWithFiles:
        if not re.search(rf"\b{SUBMISSION_SYMBOL}\b", text):
            raise RecordError(f"has no {SUBMISSION_SYMBOL}, which a submission to a GPU MODE task must define")
        entry: EntryPoint = {"language": language_of(text), "symbol": SUBMISSION_SYMBOL}
        code = File.of("source", file_name[-200:], PYTHON, text)
        return self._implementation(file_name.removesuffix(".py"), entry, code)

    def _implementation(self, label: str, entry: EntryPoint, code: File) -> ImplementationWithFiles:
        implementation = IMPLEMENTATION.build(
            names.titled(f"{self.operation.title} · {label}"),
            {
                "projectRevision": {},
                "operation": {"specDigest": self.operation.digest},
                "callable": entry,
                "support": {"hardwareArchitectures": [], "dtypes": []},
                "source": {"contentDigest": code.digest, "fileName": code.file_name, "sizeBytes": code.size},
                "licensing": {},
            },
        )
        return ImplementationWithFiles(implementation, (code, self.reference))


def axes_of(line: Line) -> dict[str, int]:
    """The arguments that are whole numbers."""
    tokens = names.tokens(line)
    return {tokens[name]: value for name, value in line.items() if type(value) is int}


def labels_of(line: Line) -> Iterator[str]:
    """A word for each other argument, spelt as the public export spells it in a case's id."""
    for name, value in line.items():
        if value is True:
            yield name
        elif isinstance(value, str):
            yield value
        elif isinstance(value, list):
            yield name + ".".join(map(str, value))
        elif isinstance(value, float):
            yield f"{name}{value}"


def case_id(index: int, line: Line, *, is_test: bool) -> str:
    prefix = TEST_PREFIX if is_test else ""
    return (prefix + "-".join([str(index), *labels_of(line)]))[:200]
