"""FlashInfer-Bench and SOL-ExecBench definitions, solutions and workload lines as manifests, and back for a runner."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from kernelindex_kit.importers.arithmetic import evaluate
from kernelindex_kit.importers.families import family_of
from kernelindex_kit.importers.workload_lines import (
    COMPARATOR,
    ERROR_CAP,
    TOLERANCE_FIELDS,
    LineInput,
    WorkloadLine,
    bare_case,
    case_title,
    read_workload_line,
)
from kernelindex_kit.records import names
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.conventions import SUITE_NOTE, workloads_digest
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.envelope import Metadata
from kernelindex_kit.records.kinds.operation import Argument, Axis
from kernelindex_kit.records.kinds.workload import WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.manifest import OPERATION, WORKLOAD, Manifest
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import Size, Text200

JSON = "application/json"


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


_DEFINITION = TypeAdapter(_Definition)


class Definition:
    """Built from the parsed JSON. `file` is that JSON in one spelling, so that its layout changes no digest."""

    def __init__(self, document: Any) -> None:
        self._given = given = validate(_DEFINITION, document, "definition")
        self.name = given["name"]
        self.file = json_file("reference", self.name, document)
        self._axes = names.tokens(given["axes"])
        self._arguments = names.tokens({**given["inputs"], **given["outputs"]})
        self.operation = OPERATION.build(
            described(names.titled(self.name), given.get("description")),
            {
                "family": names.slug(given.get("op_type") or family_of(self.name)),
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
            "correctness": {"comparator": COMPARATOR, "description": SUITE_NOTE + file.digest},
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
        inputs: dict[str, LineInput] = {}
        for name in self._given["inputs"]:
            spelt = self._arguments[name]
            inputs[name] = {"type": generators.get(spelt) or default}
            if spelt in scalars:
                inputs[name] = {"type": "scalar", "value": scalars[spelt]["value"]}
        tolerance = {theirs: stated[ours] for theirs, ours in TOLERANCE_FIELDS.items() if ours in stated}
        if ERROR_CAP in scalars:
            tolerance[ERROR_CAP] = scalars[ERROR_CAP]["value"]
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


def _derive(name: str, expression: str, sizes: Mapping[str, int]) -> int:
    try:
        size = evaluate(ast.parse(expression.strip(), mode="eval").body, sizes)
    except (SyntaxError, ValueError):
        size = None
    if size is None or size < 0:
        raise RecordError(Problem("has no size in this workload", f"workload.axes.{name}"))
    return int(size)


def json_file(role: str, name: str, document: Any) -> File:
    return File.of(role, f"{name[:190]}.json", JSON, json.dumps(document, indent=2) + "\n")


def described(metadata: Metadata, description: str | None) -> Metadata:
    return {**metadata, "description": description[:2000]} if description else metadata
