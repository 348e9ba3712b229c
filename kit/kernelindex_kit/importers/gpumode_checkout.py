"""A copy of gpu-mode/reference-kernels, or any folder of tasks in its layout."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from kernelindex_kit.importers.gpumode_records import TaskRecords
from kernelindex_kit.importers.gpumode_task import read_task, reference_file
from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.importers.yaml_documents import yaml_documents
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.envelope import Metadata

REPOSITORY = "https://github.com/gpu-mode/reference-kernels"
LICENSE = "June 9 Researcher Reciprocity License v1.0"
_TASK_URL = re.compile(rf"{re.escape(REPOSITORY)}/blob/[^/]+/(?P<path>problems/.+/task\.yml)")


def read_task_folder(tree: FileTree, task_file: Path) -> TaskRecords:
    """Named after its leaderboard where a competition lists it, and otherwise after its folder."""
    task, description = read_task(task_file.as_posix(), lambda path: _text(tree, Path(path)))
    folder = task_file.parent
    return TaskRecords(task, _leaderboard_of(tree, folder) or folder.name, description)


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


def _leaderboard_of(tree: FileTree, folder: Path) -> str:
    for root in folder.parents[:2]:
        directory = folder.relative_to(root).as_posix()
        for problem in _listed_problems(tree, root):
            match problem:
                case {"directory": str(listed), "name": str(name)} if listed == directory:
                    return name
    return ""


def _listed_problems(tree: FileTree, root: Path) -> Iterator[Any]:
    for path in tree.files_in(root):
        if path.suffix != ".yaml":
            continue
        # It gives only a name, so a YAML file that cannot be read is no reason to refuse the task.
        with suppress(RecordError):
            for _, document in yaml_documents(tree.data(path)):
                if is_competition(document):
                    yield from document["problems"]


def _text(tree: FileTree, path: Path) -> str:
    if path not in tree.files_in(path.parent):
        raise RecordError("does not exist")
    return tree.data(path)
