"""A copy of gpu-mode/reference-kernels, or any folder of tasks in its layout."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from kernelindex_kit.importers.git import Clone
from kernelindex_kit.importers.gpumode_records import TaskRecords
from kernelindex_kit.importers.gpumode_task import read_task, reference_file, why_task_cannot_run
from kernelindex_kit.importers.reading import Reading
from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.importers.yaml_documents import yaml_documents
from kernelindex_kit.policy.code_terms import GPU_MODE_TASKS, provenance_under
from kernelindex_kit.records.artifact import File, Provenance
from kernelindex_kit.records.entries import TaskEntry
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.envelope import Metadata

FORMAT = "GPU MODE tasks"
ONLY_A_TASK = "is a GPU MODE task, and holds no results: measure a submission to it with kernelindex-runner measure"
REPOSITORY = "https://github.com/gpu-mode/reference-kernels"
_LICENSE_TITLE = "June 9 Researcher Reciprocity License"
_TASK_URL = re.compile(rf"{re.escape(REPOSITORY)}/blob/[^/]+/(?P<path>problems/.+/task\.yml)")
_UPSTREAM = re.compile(r"github\.com[:/]gpu-mode/reference-kernels(\.git)?/?$", re.IGNORECASE)


def task_path_of(operation: Metadata) -> str:
    """Where in the repository an operation says that its task is. Empty for an operation that names none."""
    for source in operation.get("sourceRefs", []):
        if named := _TASK_URL.fullmatch(source.get("url", "")):
            return unquote(named["path"])
    return ""


def task_reference(path: str, read: Callable[[str], str]) -> File:
    """The reference of the task at `path`. `read` gives the text of a file by its path in the repository."""
    task, _ = read_task(path, read)
    return reference_file(task)


def is_competition(document: Any) -> bool:
    """A file that lists the tasks of one competition, beside their folders."""
    return isinstance(document, dict) and isinstance(document.get("problems"), list)


class TaskFolders:
    """Reads tasks from their folders, with what the checkout around each one says of it."""

    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._clones: dict[Path, Clone] = {}

    def records(self, task_file: Path) -> TaskRecords:
        return self._read(task_file)[0]

    def readings(self, task_files: list[Path]) -> Iterator[Reading]:
        """One for all the tasks that can be read, and one that refuses each of the others."""
        entries = []
        remarks = set()
        count = 0
        for task_file in task_files:
            name = self._tree.name(task_file)
            try:
                records, is_changed = self._read(task_file)
            except RecordError as error:
                yield Reading.refused(name, error, FORMAT)
                continue
            count += 1
            if reason := why_task_cannot_run(records.task):
                remarks.add(f"Cannot be run: {records.operation.title}. {reason}")
            elif is_changed:
                remarks.add(f"Changed since the last commit, and so not taken as a reference: {name}")
            elif root := _root_of(task_file):
                entries.append(TaskEntry(task_file.relative_to(root).as_posix(), records.reference))
        if count:
            remarks.add(f"{FORMAT} read: {count:,}. A task holds no results.")
            yield Reading(self._tree.name(self._tree.root), FORMAT, entries, remarks=remarks)

    def _read(self, task_file: Path) -> tuple[TaskRecords, bool]:
        """The task, and whether it differs from what its clone has committed."""
        paths: list[Path] = []

        def read(path: str) -> str:
            paths.append(Path(path))
            return self._text(Path(path))

        task, description = read_task(task_file.as_posix(), read)
        reference = reference_file(task)
        is_changed = False
        if root := _root_of(task_file):
            clone = self._clones.setdefault(root, Clone(self._tree, root))
            is_changed = bool(clone.head) and not all(map(clone.is_committed, paths))
            reference = replace(reference, provenance=self._provenance(clone, task_file, is_changed=is_changed))
        name = self._leaderboard_of(task_file.parent) or task_file.parent.name
        return TaskRecords(task, reference, name, description), is_changed

    def _provenance(self, clone: Clone, task_file: Path, *, is_changed: bool) -> Provenance | None:
        """Only for a checkout that carries GPU MODE's licence. It has an address if it is a clone of theirs."""
        try:
            if not self._text(clone.root / "LICENSE").startswith(_LICENSE_TITLE):
                return None
        except RecordError:
            return None
        url = ""
        if clone.head and not is_changed and any(map(_UPSTREAM.search, clone.remotes.values())):
            url = f"{REPOSITORY}/blob/{clone.head}/{quote(clone.relative(task_file))}"
        return provenance_under(GPU_MODE_TASKS, url)

    def _leaderboard_of(self, folder: Path) -> str:
        for root in folder.parents[:2]:
            directory = folder.relative_to(root).as_posix()
            for problem in self._listed_problems(root):
                match problem:
                    case {"directory": str(listed), "name": str(name)} if listed == directory:
                        return name
        return ""

    def _listed_problems(self, folder: Path) -> Iterator[Any]:
        for path in self._tree.files_in(folder):
            if path.suffix != ".yaml":
                continue
            # It gives only a name, so a YAML file that cannot be read is no reason to refuse the task.
            with suppress(RecordError):
                for _, document in yaml_documents(self._tree.data(path)):
                    if is_competition(document):
                        yield from document["problems"]

    def _text(self, path: Path) -> str:
        if path not in self._tree.files_in(path.parent):
            raise RecordError("does not exist")
        return self._tree.text(path)


def _root_of(task_file: Path) -> Path | None:
    """The folder that holds `problems`, as the repository does."""
    return next((folder.parent for folder in task_file.parents if folder.name == "problems"), None)
