"""A FlashInfer-Bench or SOL-ExecBench solution as an implementation."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any, NotRequired

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict

from kernelindex_kit.importers.definition import described, json_file
from kernelindex_kit.importers.entry_point import takes_destinations
from kernelindex_kit.importers.outline import bare_implementation
from kernelindex_kit.records import names
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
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


class _Source(TypedDict):
    path: str
    content: NotRequired[Annotated[str, Field(pattern=NO_NUL)] | None]


class _Solution(TypedDict):
    name: str
    author: NotRequired[str | None]
    description: NotRequired[str | None]
    spec: _Build
    sources: Annotated[list[_Source], Field(min_length=1)]


_SOLUTION = TypeAdapter(_Solution)


@dataclass(frozen=True, slots=True)
class Solution:
    implementation: Manifest[ImplementationRevision]
    # Its one source file, or the solution's JSON where it has several.
    file: File
    states_interface: bool


def read_solution(
    document: Any,
    operation: Manifest[OperationSpec],
    *,
    sibling: Callable[[str], str] = lambda path: "",
    passes_destinations: bool = True,
) -> Solution:
    """`sibling` gives the text of a source that the JSON names by path alone.

    `passes_destinations` is what the tool does where neither the JSON nor the function's parameters say.
    """
    given = validate(_SOLUTION, document, "solution")
    sources = [{"path": s["path"], "content": s.get("content") or sibling(s["path"])} for s in given["sources"]]
    for index, source in enumerate(sources):
        if not source["content"]:
            raise RecordError(Problem(f"is missing, and so is {source['path']}", f"solution.sources[{index}].content"))
    if len(sources) == 1:
        name = PurePosixPath(sources[0]["path"]).name[-200:]
        file = File.of("source", name, "text/x-python" if name.endswith(".py") else "text/plain", sources[0]["content"])
    else:
        file = json_file("source", given["name"], {**document, "sources": sources})
    build = given["spec"]
    languages = [names.token(name) for name in build.get("languages") or [build.get("language", "unknown")]]
    language = min(languages, key=lambda name: name == "pytorch")
    path, _, symbol = build["entry_point"].rpartition("::")
    path = path or sources[0]["path"]
    entry_text = next((source["content"] for source in sources if source["path"] == path), "")
    takes = takes_destinations(entry_text, symbol, operation.spec)
    passed = build.get("destination_passing_style", passes_destinations if takes is None else takes)
    spec = bare_implementation(operation, given["name"])
    spec["callable"] = {
        "language": _LANGUAGES.get(language, language),
        "path": path,
        "symbol": symbol,
        "interface": "destination_passing" if passed else "value_returning",
    }
    spec["source"] = {"contentDigest": file.digest, "fileName": file.file_name, "sizeBytes": file.size}
    metadata = described(names.titled(given["name"]), given.get("description"))
    if author := given.get("author"):
        metadata["authors"] = [{"name": author[:200]}]
    return Solution(IMPLEMENTATION.build(metadata, spec), file, "destination_passing_style" in build)
