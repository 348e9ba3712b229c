"""Finding what to measure in a folder, and the problem that each kernel there solves. No code is run."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kernelindex_kit.importers.gpumode_task import TASK_FILE
from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.runner.kernel_files import KernelFiles

_GENERATED_KERNEL = re.compile(r"level_(?P<level>[0-9]+)_problem_(?P<number>[0-9]+)_sample_[0-9]+_kernel\.py")
_DEFINES_KERNEL = re.compile(r"^(class ModelNew\b|ModelNew *=)", re.MULTILINE)
_DEFINES_SUBMISSION = re.compile(r"^(def custom_kernel\b|custom_kernel *=)", re.MULTILINE)
_DEFINES_MODEL = re.compile(r"^class Model\b", re.MULTILINE)
_DEFINES_INPUTS = re.compile(r"^def get_inputs\b", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Found:
    # Its path within the folder, after which the bundle is named.
    name: Path
    # Or why it cannot be measured.
    files: KernelFiles | RecordError


class KernelFolder:
    def __init__(self, folder: Path, kernelbench: Path | None) -> None:
        """`kernelbench` is the checkout that has the problems of generated kernels, unless the folder lies in one."""
        self._tree = FileTree(folder, untrusted=False)
        self._checkouts = [kernelbench] if kernelbench else [folder.resolve(), *folder.resolve().parents]
        self._problems: list[Path] = []
        self._kernels: list[Path] = []
        self._definitions: defaultdict[str, list[Path]] = defaultdict(list)
        self._solutions: dict[Path, str] = {}
        self._tasks: list[Path] = []
        self._submissions: list[Path] = []
        self._unreadable: dict[Path, RecordError] = {}
        for path in self._tree.paths:
            if not self._tree.on_disk(path):
                continue
            try:
                self._sort(path)
            except RecordError as error:
                self._unreadable[path] = RecordError(f"{path}: {error}")

    def contents(self) -> list[Found]:
        """Every reference, kernel, solution and submission, in the order of their names."""
        found = [Found(self._name(path), error) for path, error in self._unreadable.items()]
        for problem in self._problems:
            # A file that holds both a problem and a kernel gives two bundles.
            name = self._name(problem, ".reference" if problem in self._kernels else "")
            found.append(Found(name, KernelFiles(problem)))
        found += [Found(self._name(task), KernelFiles(task)) for task in self._tasks]
        found += [Found(self._name(path), _submission_files(path)) for path in self._submissions]
        for path in [*self._kernels, *self._solutions]:
            try:
                files = self._solution_files(path) if path in self._solutions else self._kernel_files(path)
                found.append(Found(self._name(path), files))
            except RecordError as error:
                found.append(Found(self._name(path), error))
        return sorted(found, key=lambda one: one.name)

    def _sort(self, path: Path) -> None:
        if _GENERATED_KERNEL.fullmatch(path.name):
            # Whatever it holds: a broken one is a failure, and its own copy of the problem is not to be believed.
            self._kernels.append(path)
        elif path.suffix.lower() == ".py":
            code = self._tree.text(path)
            if _DEFINES_MODEL.search(code) and _DEFINES_INPUTS.search(code):
                self._problems.append(path)
            if _DEFINES_KERNEL.search(code):
                self._kernels.append(path)
            elif _DEFINES_SUBMISSION.search(code) and not path.name.startswith("template"):
                self._submissions.append(path)
        elif path.name == TASK_FILE:
            self._tasks.append(path)
        elif path.suffix.lower() == ".json":
            match self._document(path):
                case {"name": str(name), "axes": _, "reference": _}:
                    self._definitions[name].append(path)
                case {"definition": str(name), "sources": _}:
                    self._solutions[path] = name

    def _document(self, path: Path) -> Any:
        try:
            return json.loads(self._tree.text(path))
        except (ValueError, RecursionError) as error:
            raise RecordError(f"is not valid JSON: {error}") from None

    def _name(self, path: Path, ending: str = "") -> Path:
        return path.relative_to(self._tree.root).with_name(path.name + ending)

    def _kernel_files(self, kernel: Path) -> KernelFiles:
        if generated := _GENERATED_KERNEL.fullmatch(kernel.name):
            return KernelFiles(self._kernelbench_problem(int(generated["level"]), int(generated["number"])), kernel)
        beside = [problem for problem in self._problems if problem.parent == kernel.parent and problem != kernel]
        namesakes = [problem for problem in beside if kernel.stem.startswith(f"{problem.stem}_")]
        if namesakes:
            return KernelFiles(max(namesakes, key=lambda problem: len(problem.stem)), kernel)
        if kernel in self._problems:
            return KernelFiles(kernel, kernel)
        if len(beside) == 1:
            return KernelFiles(beside[0], kernel)
        raise RecordError("Its problem is not known. For a problem NAME.py, call the kernel NAME_something.py.")

    def _kernelbench_problem(self, level: int, number: int) -> Path:
        for checkout in self._checkouts:
            for problem in checkout.glob(f"KernelBench/level{level}/{number}_*.py"):
                return problem
        raise RecordError(f"Level {level} problem {number} was not found. Name a KernelBench checkout with --problems.")

    def _solution_files(self, solution: Path) -> KernelFiles:
        name = self._solutions[solution]
        named = self._definitions[name]
        fitting = [path for path in named if path.parent == solution.parent] or named
        if len(fitting) != 1:
            raise RecordError(f"The folder has {len(fitting)} definitions named “{name}”, and it needs one.")
        (definition,) = fitting
        # SOL-ExecBench keeps the cases beside the definition. FlashInfer-Bench names them after it, under workloads/.
        for path in self._tree.paths:
            if path.name == f"{name}.jsonl" and "workloads" in self._name(path).parts:
                return KernelFiles(definition, solution, workloads=path)
        return KernelFiles(definition, solution)


def _submission_files(submission: Path) -> KernelFiles | RecordError:
    """It solves the task in the nearest folder around it that has one."""
    for folder in submission.parents:
        if (folder / TASK_FILE).is_file():
            return KernelFiles(folder / TASK_FILE, submission)
    return RecordError(f"Its task is not known. Keep a submission in or under the folder that has its {TASK_FILE}.")
