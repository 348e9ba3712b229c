"""FlashInfer-Bench and SOL-ExecBench definitions, solutions and workload lines as manifests, and back for a runner."""

import ast
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict

from kernelindex_kit.importers import names
from kernelindex_kit.importers.arithmetic import evaluate
from kernelindex_kit.importers.entry_point import takes_destinations
from kernelindex_kit.importers.outline import bare_implementation
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.envelope import Metadata
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import Argument, Axis, OperationSpec
from kernelindex_kit.records.kinds.workload import Scalar, Tolerance, WorkloadCase, WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.manifest import IMPLEMENTATION, OPERATION, WORKLOAD, Manifest
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import NO_NUL, Number, Size, Text200

JSON = "application/json"
COMPARATOR = "definition_reference"

_TOLERANCES = {
    "max_atol": "maxAbsoluteError",
    "max_rtol": "maxRelativeError",
    "required_matched_ratio": "requiredMatchedRatio",
}
# A case has no field for these two, so they stand among its scalars.
_ERROR_CAP = "max_error_cap"
INPUT_FILES = "input_files_id"
_LANGUAGES = {"pytorch": "python", "cuda_cpp": "cuda"}
_SUITE_NOTE = "Every case must match the reference. Inputs and tolerances are those of the workload file "


class _Axis(TypedDict):
    type: Literal["const", "var", "expr"]
    value: NotRequired[Size]
    expression: NotRequired[Text200]


class _Argument(TypedDict):
    shape: NotRequired[list[Size | str] | None]
    dtype: str


class _Definition(TypedDict):
    name: str
    op_type: NotRequired[str | None]
    description: NotRequired[str | None]
    axes: dict[str, _Axis]
    inputs: dict[str, _Argument]
    outputs: dict[str, _Argument]
    reference: str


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


class _Input(TypedDict):
    type: str
    value: NotRequired[Number]
    path: NotRequired[str]
    tensor_key: NotRequired[str]


class _Tolerance(TypedDict, total=False):
    max_atol: Number
    max_rtol: Number
    required_matched_ratio: Number
    max_error_cap: Number | None
    allow_negative_inf: bool


class WorkloadLine(TypedDict):
    uuid: NotRequired[str]
    axes: dict[str, Size]
    inputs: dict[str, _Input]
    tolerance: NotRequired[_Tolerance | None]


_DEFINITION, _SOLUTION, _LINE = TypeAdapter(_Definition), TypeAdapter(_Solution), TypeAdapter(WorkloadLine)


def read_workload_line(document: Any) -> WorkloadLine:
    """Takes a bare line, as SOL-ExecBench writes it, or one wrapped in a trace, as FlashInfer-Bench does."""
    wrapped = isinstance(document, dict) and "workload" in document
    return validate(_LINE, document["workload"] if wrapped else document, "workload")


class Definition:
    """Built from the parsed JSON. `file` is that JSON in one spelling, so that its layout changes no digest."""

    def __init__(self, document: Any) -> None:
        self._given = given = validate(_DEFINITION, document, "definition")
        self.name = given["name"]
        self.file = _json_file("reference", self.name, document)
        self._axes = names.tokens(given["axes"])
        self._arguments = names.tokens({**given["inputs"], **given["outputs"]})
        self.operation = OPERATION.build(
            _described(names.titled(self.name), given.get("description")),
            {
                "family": names.slug(given.get("op_type") or names.family(self.name)),
                "axes": {self._axes[name]: self._axis(axis) for name, axis in given["axes"].items()},
                "inputs": [self._argument(*item) for item in given["inputs"].items()],
                "outputs": [self._argument(*item) for item in given["outputs"].items()],
                "semantics": {"mutation": "none", "determinism": "unspecified"},
                "reference": {"language": "python", "artifact": self.file.ref},
            },
        )

    def sizes(self, line: WorkloadLine) -> dict[str, int]:
        """The value of every axis, under the definition's own names."""
        axes = self._given["axes"]
        sizes = {name: axis["value"] for name, axis in axes.items() if "value" in axis}
        for name, size in line["axes"].items():
            if name not in axes or sizes.setdefault(name, size) != size:
                raise RecordError(Problem(f"does not fit the definition {self.name}", f"workload.axes.{name}"))
        for name, axis in sorted(axes.items(), key=lambda item: "expression" in item[1]):
            if name not in sizes:
                sizes[name] = _derive(name, axis.get("expression", name), sizes)
        return sizes

    def case(self, line: WorkloadLine) -> Manifest[WorkloadSpec]:
        sizes = self.sizes(line)
        dtypes = {name: names.dtype(argument["dtype"]) for name, argument in self._given["inputs"].items()}
        if unknown := sorted(line["inputs"].keys() - dtypes.keys()):
            raise RecordError(Problem(f"is not an input of {self.name}", f"workload.inputs.{unknown[0]}"))
        case = bare_case(self.operation, line, self._arguments, dtypes)
        case["axes"] = {self._axes[name]: size for name, size in sizes.items()}
        for name, argument in self._given["inputs"].items():
            if shape := argument.get("shape"):
                case["tensors"][self._arguments[name]] = {
                    "shape": [sizes[size] if size in sizes else int(size) for size in map(str, shape)],
                    "dtype": dtypes[name],
                    "data": {"generator": names.token(line["inputs"].get(name, {"type": "random"})["type"])},
                }
        return WORKLOAD.build(case_title(self.name, line), case)

    def suite(self, lines: Sequence[WorkloadLine]) -> tuple[Manifest[WorkloadSpec], File]:
        """A suite's cases hold only axes, so it names by digest a file of the whole lines. Bundle that file too."""
        text = "".join(json.dumps(line, sort_keys=True) + "\n" for line in lines)
        file = File.of("workloads", "workload.jsonl", "application/jsonl", text)
        suite: WorkloadSuite = {
            "operationSpecDigest": self.operation.digest,
            "cases": [
                {"externalId": line.get("uuid", str(number)), "axes": self.case(line).document["spec"]["axes"]}
                for number, line in enumerate(lines, 1)
            ],
            "correctness": {"comparator": COMPARATOR, "description": _SUITE_NOTE + file.digest},
            "aggregation": {"metric": "latency", "statistic": "mean"},
        }
        return WORKLOAD.build(names.titled(f"{self.name} · {len(lines)} cases"), suite, kind="WorkloadSuite"), file

    def lines(self, workload: Mapping[str, Any], texts: Mapping[str, str]) -> list[WorkloadLine]:
        """Undo `case` or `suite`, given the workload's spec and artifacts' texts by digest."""
        if "cases" in workload:
            if (digest := workloads_digest(workload)) not in texts:
                raise RecordError("the suite's workload file is not held")
            lines = [read_workload_line(json.loads(text)) for text in texts[digest].splitlines()]
        else:
            lines = [self._line(workload)]
        for line in lines:
            for name, given in line["inputs"].items():
                if "value" in given:
                    dtype = self._given["inputs"][name]["dtype"]
                    given["value"] = (bool if dtype == "bool" else int if "int" in dtype else float)(given["value"])
        return lines

    def _line(self, case: Mapping[str, Any]) -> WorkloadLine:
        scalars, stated = case.get("scalars", {}), case["correctness"]
        generators = {name: tensor.get("data", {}).get("generator") for name, tensor in case["tensors"].items()}
        default = "custom" if "custom" in generators.values() else "random"
        inputs: dict[str, _Input] = {}
        for name in self._given["inputs"]:
            spelt = self._arguments[name]
            inputs[name] = {"type": generators.get(spelt) or default}
            if spelt in scalars:
                inputs[name] = {"type": "scalar", "value": scalars[spelt]["value"]}
        tolerance = {theirs: stated[ours] for theirs, ours in _TOLERANCES.items() if ours in stated}
        if _ERROR_CAP in scalars:
            tolerance[_ERROR_CAP] = scalars[_ERROR_CAP]["value"]
        if stated.get("infinityPolicy") == "exact_match":
            tolerance["allow_negative_inf"] = True
        axes = {name: case["axes"][spelt] for name, spelt in self._axes.items() if spelt in case["axes"]}
        return read_workload_line({"axes": axes, "inputs": inputs, "tolerance": tolerance})

    def _axis(self, given: _Axis) -> Axis:
        if "value" in given:
            return {"role": "constant", "type": "integer", "value": given["value"]}
        if "expression" in given:
            expression = re.sub(r"\w+", lambda word: self._axes.get(word[0], word[0]), given["expression"])
            return {"role": "derived", "type": "integer", "expression": expression}
        return {"role": "variable", "type": "integer"}

    def _argument(self, name: str, given: _Argument) -> Argument:
        dtype = names.dtype(given["dtype"])
        shape: list[int | str] = []
        for size in map(str, given.get("shape") or []):
            if size not in self._axes and not re.fullmatch(r"[0-9]{1,15}", size):
                raise RecordError(Problem(f"its shape names “{size}”, which is not an axis", f"definition.{name}"))
            shape.append(self._axes.get(size) or int(size))
        if shape:
            return {"name": self._arguments[name], "tensor": {"shape": shape, "dtype": dtype}}
        return {"name": self._arguments[name], "scalar": {"dtype": dtype}}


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
        file = _json_file("source", given["name"], {**document, "sources": sources})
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
    metadata = _described(names.titled(given["name"]), given.get("description"))
    if author := given.get("author"):
        metadata["authors"] = [{"name": author[:200]}]
    return Solution(IMPLEMENTATION.build(metadata, spec), file, "destination_passing_style" in build)


def workloads_digest(workload: Mapping[str, Any]) -> str:
    """The artifact that holds a suite's whole lines; empty for any other workload."""
    note: str = workload["correctness"].get("description", "")
    return note.removeprefix(_SUITE_NOTE) if note.startswith(_SUITE_NOTE) else ""


def bare_case(
    operation: Manifest[OperationSpec], line: WorkloadLine, spelt: Mapping[str, str], dtypes: Mapping[str, str]
) -> WorkloadCase:
    """All that a line says without its definition."""
    scalars: dict[str, Scalar] = {
        spelt[name]: {"dtype": dtypes.get(name, "unknown"), "value": given["value"]}
        for name, given in line["inputs"].items()
        if "value" in given
    }
    # Inputs that come from other files are other work, even at the same sizes.
    if files := {name: given for name, given in line["inputs"].items() if "path" in given}:
        scalars[INPUT_FILES] = {"dtype": "int64", "value": names.fingerprint(files)}
    stated: Mapping[str, Any] = line.get("tolerance") or {}
    tolerance: Tolerance = {"comparator": COMPARATOR}
    for theirs in _TOLERANCES.keys() & stated.keys():
        tolerance[_TOLERANCES[theirs]] = stated[theirs]  # type: ignore[literal-required]
    if stated.get("allow_negative_inf"):
        tolerance["infinityPolicy"] = "exact_match"
    if stated.get(_ERROR_CAP) is not None:
        scalars[_ERROR_CAP] = {"dtype": "fp64", "value": stated[_ERROR_CAP]}
    axes = {ours: line["axes"][name] for name, ours in names.tokens(sorted(line["axes"])).items()}
    case: WorkloadCase = {
        "operationSpecDigest": operation.digest,
        "axes": axes,
        "tensors": {},
        "correctness": tolerance,
    }
    if scalars:
        case["scalars"] = scalars
    return case


def case_title(name: str, line: WorkloadLine) -> Metadata:
    return names.titled(f"{name} · " + ", ".join(f"{axis}={size}" for axis, size in line["axes"].items()))


def _derive(name: str, expression: str, sizes: Mapping[str, int]) -> int:
    try:
        size = evaluate(ast.parse(expression.strip(), mode="eval").body, sizes)
    except (SyntaxError, ValueError):
        size = None
    if size is None or size < 0:
        raise RecordError(Problem("has no size in this workload", f"workload.axes.{name}"))
    return int(size)


def _json_file(role: str, name: str, document: Any) -> File:
    return File.of(role, f"{name[:190]}.json", JSON, json.dumps(document, indent=2) + "\n")


def _described(metadata: Metadata, description: str | None) -> Metadata:
    return {**metadata, "description": description[:2000]} if description else metadata
