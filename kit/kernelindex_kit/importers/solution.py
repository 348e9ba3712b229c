"""A FlashInfer-Bench or SOL-ExecBench solution as an implementation."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import Field, TypeAdapter

from kernelindex_kit.importers.definition import described, json_file
from kernelindex_kit.importers.entry_point import takes_destinations
from kernelindex_kit.importers.name_only import bare_implementation
from kernelindex_kit.policy.runnable import COMPILED_LANGUAGES, DESTINATION_PASSING, VALUE_RETURNING
from kernelindex_kit.records import names
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.implementation import EntryPoint, ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.manifest import IMPLEMENTATION, Manifest
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import NO_NUL

_LANGUAGES = {"pytorch": "python", "cuda_cpp": "cuda"}


class _Build(TypedDict):
    language: NotRequired[str]
    languages: NotRequired[list[str]]
    entry_point: str
    destination_passing_style: NotRequired[bool]


class _CodeFile(TypedDict):
    path: str
    content: NotRequired[Annotated[str, Field(pattern=NO_NUL)] | None]


class _Solution(TypedDict):
    name: str
    author: NotRequired[str | None]
    description: NotRequired[str | None]
    spec: _Build
    sources: Annotated[list[_CodeFile], Field(min_length=1)]


_SOLUTION = TypeAdapter(_Solution)


@dataclass(frozen=True, slots=True)
class Solution:
    implementation: Manifest[ImplementationRevision]
    # Its one file of code, or the solution's JSON where it has several.
    file: File
    # Whether the JSON itself says how the function is called.
    states_interface: bool
    # The JSON too, where `file` is one file of compiled code, which does not say how it is built.
    whole: File | None = None


def read_solution(
    document: Any,
    operation: Manifest[OperationSpec],
    *,
    sibling: Callable[[str], str] = lambda path: "",
    passes_destinations: bool = True,
    names_its_build: bool = False,
) -> Solution:
    """`sibling` gives the text of a file that the JSON names by path alone.

    `passes_destinations` is what the tool does where neither the JSON nor the function's parameters say.
    With `names_its_build`, a compiled solution's source is its JSON even if it has one file of code.
    """
    given = validate(_SOLUTION, document, "solution")
    build = given["spec"]
    code_files = _with_contents(given["sources"], sibling)
    whole_document = {**document, "sources": code_files}
    is_compiled = _language(build) in COMPILED_LANGUAGES
    whole = None
    if len(code_files) == 1 and not (is_compiled and names_its_build):
        name = PurePosixPath(code_files[0]["path"]).name[-200:]
        file = File.of_code("source", name, code_files[0]["content"])
        if is_compiled:
            whole = json_file("solution", given["name"], whole_document)
    else:
        file = json_file("source", given["name"], whole_document)

    spec = bare_implementation(operation, given["name"])
    spec["callable"] = _entry_point(build, code_files, operation.spec, passes_destinations)
    spec["source"] = {"contentDigest": file.digest, "fileName": file.file_name, "sizeBytes": file.size}
    metadata = described(names.titled(given["name"]), given.get("description"))
    if author := given.get("author"):
        metadata["authors"] = [{"name": author[:200]}]
    implementation = IMPLEMENTATION.build(metadata, spec)
    return Solution(implementation, file, states_interface="destination_passing_style" in build, whole=whole)


def code_files_of(document: Any) -> dict[str, str]:
    """By path, the text of each file that a solution's JSON holds."""
    given = validate(_SOLUTION, document, "solution")
    return {file["path"]: file.get("content") or "" for file in given["sources"]}


def _with_contents(given: list[_CodeFile], sibling: Callable[[str], str]) -> list[dict[str, str]]:
    code_files = [{"path": file["path"], "content": file.get("content") or sibling(file["path"])} for file in given]
    for index, file in enumerate(code_files):
        if not file["content"]:
            raise RecordError(Problem(f"is missing, and so is {file['path']}", f"solution.sources[{index}].content"))
    return code_files


def _entry_point(
    build: _Build, code_files: list[dict[str, str]], operation: OperationSpec, passes_by_default: bool
) -> EntryPoint:
    path, _, symbol = build["entry_point"].rpartition("::")
    path = path or code_files[0]["path"]
    passes_destinations = build.get("destination_passing_style")
    if passes_destinations is None:
        code = next((file["content"] for file in code_files if file["path"] == path), "")
        passes_destinations = takes_destinations(code, symbol, operation)
    if passes_destinations is None:
        passes_destinations = passes_by_default
    return {
        "language": _language(build),
        "path": path,
        "symbol": symbol,
        "interface": DESTINATION_PASSING if passes_destinations else VALUE_RETURNING,
    }


def _language(build: _Build) -> str:
    """The first that is not PyTorch, which nearly every solution lists."""
    stated = build.get("languages") or [build.get("language", "unknown")]
    languages = [names.token(name) for name in stated]
    language = next((name for name in languages if name != "pytorch"), "pytorch")
    return _LANGUAGES.get(language, language)
