"""A GPU MODE task as one self-contained text, which is its operation's reference. None of its code is run."""

import json
import posixpath
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import ConfigDict, Field, StrictBool, StringConstraints, TypeAdapter, with_config

from kernelindex_kit.importers.yaml_documents import add_lines, yaml_documents
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import LARGEST

TASK_FILE = "task.yml"
REFERENCE_FILE = "reference.py"
_SUBMISSION = "@SUBMISSION@"
_FUNCTIONS = ("generate_input", "ref_kernel", "check_implementation")
_MOST_LINES = 200
_MOST_FILES = 50

# The arguments of one call to `generate_input`.
Line = dict[str, Any]
_Lines = Annotated[list[dict[Annotated[str, StringConstraints(max_length=100)], Any]], Field(max_length=_MOST_LINES)]
_FileName = Annotated[str, StringConstraints(max_length=200)]
RankingBy = Literal["last", "mean", "geom"]


@with_config(ConfigDict(strict=True))
class GpuModeTask(TypedDict):
    """What decides a submission's inputs, its check and its score. Its text is hashed, so its form must not change."""

    format: Literal["gpumode-task"]
    language: str
    # By the names under which a submission imports them. The script that times it is left out.
    files: dict[_FileName, str]
    tests: _Lines
    benchmarks: Annotated[_Lines, Field(min_length=1)]
    rankingBy: RankingBy
    multiGpu: bool


class _Listed(TypedDict):
    name: _FileName
    source: Annotated[str, StringConstraints(max_length=1000)]


class _Config(TypedDict, total=False):
    main: str


class _TaskFile(TypedDict):
    files: Annotated[list[_Listed], Field(max_length=_MOST_FILES)]
    lang: str
    benchmarks: Annotated[_Lines, Field(min_length=1)]
    tests: NotRequired[_Lines | None]
    config: NotRequired[_Config]
    description: NotRequired[str]
    ranking_by: NotRequired[RankingBy]
    multi_gpu: NotRequired[StrictBool]


_TASK = TypeAdapter(GpuModeTask)
_TASK_FILE = TypeAdapter(_TaskFile)


def read_task(path: str, read: Callable[[str], str]) -> tuple[GpuModeTask, str]:
    """The task and its description. `path` names its task.yml, and `read` gives the text at that or any other path."""
    text = _with_line_feeds(read(path))
    try:
        stated = _parse_task_file(text)
    except RecordError as error:
        raise add_lines(error, text) from None
    timing_script = stated.get("config", {}).get("main")
    files = {}
    for listed in stated["files"]:
        if listed["source"] == _SUBMISSION or listed["name"] == timing_script:
            continue
        source = posixpath.normpath(posixpath.join(posixpath.dirname(path), listed["source"]))
        try:
            files[listed["name"]] = _with_line_feeds(read(source))
        except RecordError as error:
            raise RecordError(f"lists the file {listed['source']}, which {error}") from None
    task: GpuModeTask = {
        "format": "gpumode-task",
        "language": stated["lang"],
        "files": files,
        "tests": stated.get("tests") or [],
        "benchmarks": stated["benchmarks"],
        "rankingBy": stated.get("ranking_by", "last"),
        "multiGpu": stated.get("multi_gpu", False),
    }
    return task, stated.get("description", "").strip()


def reference_file(task: GpuModeTask) -> File:
    text = json.dumps(task, indent=1, ensure_ascii=False, sort_keys=True) + "\n"
    return File.of("reference", "task.json", "application/json", text)


def parse_task(reference: str) -> GpuModeTask:
    """Reads back the text of `reference_file`."""
    try:
        return validate(_TASK, json.loads(reference))
    except (RecordError, ValueError, RecursionError) as error:
        raise RecordError(f"The reference is not a GPU MODE task: {error}") from None


def why_task_cannot_run(task: GpuModeTask) -> str:
    """A sentence, or "" when the harness can run submissions to it."""
    if task["multiGpu"]:
        return "The task needs several GPUs, and the harness uses one."
    if task["language"] != "py":
        return f"The task's language is “{task['language']}”, and the harness runs tasks that are written in Python."
    code = task["files"].get(REFERENCE_FILE, "")
    missing = [name for name in _FUNCTIONS if not re.search(rf"\b{name}\b", code)]
    if missing:
        return f"The task has an interface of its own: its {REFERENCE_FILE} has no {' and no '.join(missing)}."
    return ""


def _parse_task_file(text: str) -> _TaskFile:
    documents = [document for _, document in yaml_documents(text)]
    if len(documents) != 1:
        raise RecordError("must hold one task: an object with files, lang and benchmarks")
    stated = validate(_TASK_FILE, documents[0])
    problems = []
    for index, listed in enumerate(stated["files"]):
        if not re.fullmatch(r"\w[\w.-]*", listed["name"], re.ASCII):
            problems.append(Problem("must be a plain file name, with no folder", f"files[{index}].name"))
        if posixpath.isabs(listed["source"]):
            problems.append(Problem("must be a path from the task's folder", f"files[{index}].source"))
    for kind, lines in (("tests", stated.get("tests") or []), ("benchmarks", stated["benchmarks"])):
        for index, line in enumerate(lines):
            cause = "must be a number, a word, true or false, or a list of those"
            problems += [Problem(cause, f"{kind}[{index}].{name}") for name in line if not _is_argument(line[name])]
    if problems:
        raise RecordError(*problems)
    return stated


def _is_argument(value: object) -> bool:
    parts = value if isinstance(value, list) else [value]
    return all(isinstance(part, str) or (isinstance(part, int | float) and abs(part) <= LARGEST) for part in parts)


def _with_line_feeds(text: str) -> str:
    """So that a task has one digest, however its files were saved or fetched."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")
