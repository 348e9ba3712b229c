"""The files that a user names, as the manifests of something to measure."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from kernelindex_kit.harness.task import Task
from kernelindex_kit.importers.definition import Definition
from kernelindex_kit.importers.kernelbench_inputs import Input, Tensor
from kernelindex_kit.importers.kernelbench_problem import COMPILED, read_problem
from kernelindex_kit.importers.recorded_inputs import inputs_file, read_beside, recorded_names
from kernelindex_kit.importers.solution import read_solution
from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.importers.workload_lines import read_workload_line
from kernelindex_kit.policy.casting import CAST_DTYPES, cast_precision
from kernelindex_kit.policy.runnable import EAGER
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.conventions import inputs_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import WorkloadSpec
from kernelindex_kit.records.manifest import Manifest
from kernelindex_kit.records.measurement import Case

# Stands for inputs that only running `get_inputs()` will show.
_NOT_YET_SEEN = (Input("", Tensor((1,), "fp32")),)


@dataclass(frozen=True, slots=True)
class Subject:
    operation: Manifest[OperationSpec]
    workload: Manifest[WorkloadSpec]
    implementation: Manifest[ImplementationRevision]
    files: tuple[File, ...]

    def task(self, **options: Any) -> Task:
        """`options` are the other fields of a task."""
        manifests: Any = {"operation": self.operation, "workload": self.workload, "implementation": self.implementation}
        return Task(**manifests, texts={file.digest: file.text for file in self.files}, **options)


def module_subject(
    problem: Path,
    candidate: Path | None = None,
    *,
    compiled: bool = False,
    precision: str = "fp32",
    seen: Case | None = None,
) -> Subject:
    """Call it again with the case that ran: the code of some problems does not show their inputs' shapes."""
    is_cast = precision in CAST_DTYPES
    with reading(problem) as text:
        read = read_problem(text, problem.name, observed=_inputs_of(seen, is_cast) if seen else _NOT_YET_SEEN)
        workload = read.workload_in(precision)
        if is_cast and not cast_precision(read.operation.spec, workload.spec):
            raise RecordError(f"has no fp32 input, so its record could not show a cast to {precision}")
    code = read.baseline(COMPILED if compiled else EAGER)
    if candidate:
        with reading(candidate) as text:
            code = read.candidate(text, candidate.name)
    return Subject(read.operation, workload, code.implementation, code.files)


def definition_subject(
    path: Path, solution: Path, workloads: Path, *, case: int | None = None, recorded_in: Path | None = None
) -> Subject:
    """A file of several workload lines is a suite, unless `case` picks one of them, counting from 1.

    `recorded_in` is the folder from which the lines' paths start, where that is not beside or above their file.
    """
    with reading(path) as text:
        definition = Definition(json.loads(text))
    with reading(solution) as text:
        solved = read_solution(
            json.loads(text),
            definition.operation,
            sibling=lambda name: _text(solution.parent / name),
            names_its_build=True,
        )
    files = [solved.file, definition.file]
    with reading(workloads) as text:
        lines = [read_workload_line(json.loads(line)) for line in text.splitlines() if line.strip()]
        number = case or 1
        if not 0 < number <= len(lines):
            raise RecordError(f"has {len(lines)} workload lines, so there is no case {number}")
        if case:
            lines = [lines[number - 1]]
        recorded = None
        if any(map(recorded_names, lines)):
            tree = FileTree(workloads, untrusted=False)
            near = recorded_in.absolute() / workloads.name if recorded_in else tree.root
            recorded = inputs_file(definition, lines, partial(read_beside, tree, near))
            files.append(recorded)
        workload = definition.case(lines[0], recorded)
        # A case names its recorded inputs through a tensor, so one that has recorded only a number becomes a suite.
        if len(lines) > 1 or (recorded and not inputs_digest(workload.spec)):
            workload, whole_lines = definition.suite(lines, recorded)
            files.append(whole_lines)
    return Subject(definition.operation, workload, solved.implementation, tuple(files))


def _inputs_of(case: Case, is_cast: bool) -> Sequence[Input]:
    """As they are written. A cast hides their dtypes, which are then taken to be PyTorch's default."""
    inputs = [
        Input("", Tensor(tuple(given["shape"]), "fp32" if is_cast else given["dtype"])) for given in case["inputs"]
    ]
    for place in range(len(inputs) + len(case["values"])):
        if (number := case["values"].get(f"input_{place + 1}")) is not None:
            inputs.insert(place, Input("", number))
    return inputs


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


@contextmanager
def reading(path: Path) -> Iterator[str]:
    """Gives the file's text, and puts its name on whatever is wrong with it."""
    try:
        text = _text(path)
        if not text.strip() or "\0" in text:
            raise RecordError("is empty, or is not text")
        yield text
    except OSError as error:
        raise RecordError(f"{error.filename}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise RecordError(f"{path}: is not valid JSON: {error}") from None
    except (RecordError, UnicodeError) as error:
        raise RecordError(f"{path}: {error}") from None
