"""A copy of gpu-mode/reference-kernels, or any folder of tasks in its layout."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from kernelindex_kit.importers.gpumode_task import read_task, reference_file
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.kinds.envelope import Metadata

REPOSITORY = "https://github.com/gpu-mode/reference-kernels"
LICENSE = "June 9 Researcher Reciprocity License v1.0"
_TASK_URL = re.compile(rf"{re.escape(REPOSITORY)}/blob/[^/]+/(?P<path>problems/.+/task\.yml)")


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
