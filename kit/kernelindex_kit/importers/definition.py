"""A FlashInfer-Bench or SOL-ExecBench definition as an operation, and its workload lines as workloads and back."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NotRequired, TypedDict

from pydantic import TypeAdapter

from kernelindex_kit.importers.arithmetic import evaluate
from kernelindex_kit.importers.families import family_of
from kernelindex_kit.importers.workload_lines import (
    COMPARATOR,
    LineInput,
    WorkloadLine,
    bare_case,
    case_title,
    line_tolerance,
    read_workload_line,
)
from kernelindex_kit.records import names
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.conventions import INPUTS_NOTE, RECORDED, SUITE_NOTE, workloads_digest
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.envelope import Metadata
from kernelindex_kit.records.kinds.operation import Argument, Axis
from kernelindex_kit.records.kinds.workload import TensorData, WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.manifest import OPERATION, WORKLOAD, Manifest
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import Size, Text200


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
    """Built from the parsed JSON. `file` is that JSON written out again, so that its whitespace changes no digest."""

    def __init__(self, document: Any) -> None:
        given = validate(_DEFINITION, document, "definition")
        self._given = given
        self.name = given["name"]
        self.file = json_file("reference", self.name, document)
        # The manifest's spelling of each of the definition's own names.
        self._axis_tokens = names.tokens(given["axes"])
        self._argument_tokens = names.tokens(given["inputs"] | given["outputs"])
        self.operation = OPERATION.build(
            described(names.titled(self.name), given.get("description")),
            {
                "family": names.slug(given.get("op_type") or family_of(self.name)),
                "axes": {self._axis_tokens[name]: self._axis(axis) for name, axis in given["axes"].items()},
                "inputs": [self._argument(name, argument) for name, argument in given["inputs"].items()],
                "outputs": [self._argument(name, argument) for name, argument in given["outputs"].items()],
                "semantics": {"mutation": "none", "determinism": "unspecified"},
                "reference": {"language": "python", "artifact": self.file.ref},
            },
        )

    def sizes(self, line: WorkloadLine) -> dict[str, int]:
        """The value of every axis, under the definition's own names."""
        axes = self._given["axes"]
        sizes = {name: axis["value"] for name, axis in axes.items() if "value" in axis}
        for name, size in line["axes"].items():
            contradicts_constant = name in sizes and sizes[name] != size
            if name not in axes or contradicts_constant:
                raise RecordError(Problem(f"does not fit the definition {self.name}", f"workload.axes.{name}"))
            sizes[name] = size
        # Derived axes go last, so that a missing size is reported before an expression that needs it.
        for name, axis in sorted(axes.items(), key=lambda item: "expression" in item[1]):
            if name not in sizes:
                sizes[name] = _derive(name, axis.get("expression", name), sizes)
        return sizes

    def input_type(self, name: str, line: WorkloadLine) -> tuple[list[int], str]:
        """The shape and the dtype that the input has in this case."""
        if name not in self._given["inputs"]:
            raise RecordError(f"is not an input of {self.name}")
        argument = self._given["inputs"][name]
        return _shape(argument, self.sizes(line)), names.dtype(argument["dtype"])

    def case(self, line: WorkloadLine, recorded: File | None = None) -> Manifest[WorkloadSpec]:
        """With `recorded`, it names that file of its recorded inputs. A trace's case never does."""
        sizes = self.sizes(line)
        dtypes = {name: names.dtype(argument["dtype"]) for name, argument in self._given["inputs"].items()}
        if unknown := sorted(line["inputs"].keys() - dtypes.keys()):
            raise RecordError(Problem(f"is not an input of {self.name}", f"workload.inputs.{unknown[0]}"))
        case = bare_case(self.operation, line, self._argument_tokens, dtypes)
        case["axes"] = {self._axis_tokens[name]: size for name, size in sizes.items()}
        for name, argument in self._given["inputs"].items():
            if not _dimensions(argument):
                continue
            generator = line["inputs"][name]["type"] if name in line["inputs"] else "random"
            data: TensorData = {"generator": names.token(generator)}
            if recorded and generator == RECORDED:
                data["artifact"] = recorded.ref
            case["tensors"][self._argument_tokens[name]] = {
                "shape": _shape(argument, sizes),
                "dtype": dtypes[name],
                "data": data,
            }
        return WORKLOAD.build(case_title(self.name, line), case)

    def suite(self, lines: Sequence[WorkloadLine], recorded: File | None = None) -> tuple[Manifest[WorkloadSpec], File]:
        """The suite, and a file of the whole lines that must be bundled with it, since its cases hold only axes."""
        text = "".join(json.dumps(line, sort_keys=True) + "\n" for line in lines)
        file = File.of("workloads", "workload.jsonl", "application/jsonl", text)
        description = SUITE_NOTE + file.digest
        if recorded:
            description += INPUTS_NOTE + recorded.digest
        suite: WorkloadSuite = {
            "operationSpecDigest": self.operation.digest,
            "cases": [
                {"externalId": line.get("uuid", str(number)), "axes": self.case(line).document["spec"]["axes"]}
                for number, line in enumerate(lines, 1)
            ],
            "correctness": {"comparator": COMPARATOR, "description": description},
            "aggregation": {"metric": "latency", "statistic": "mean"},
        }
        return WORKLOAD.build(names.titled(f"{self.name} · {len(lines)} cases"), suite, kind="WorkloadSuite"), file

    def lines(self, workload: Mapping[str, Any], texts: Mapping[str, str]) -> list[WorkloadLine]:
        """Undo `case` or `suite`, given the workload's spec and artifacts' texts by digest."""
        if "cases" in workload:
            digest = workloads_digest(workload)
            if digest not in texts:
                raise RecordError("the suite's workload file is not held")
            lines = [read_workload_line(json.loads(text)) for text in texts[digest].splitlines()]
        else:
            lines = [self._line(workload)]
        for line in lines:
            for name, given in line["inputs"].items():
                if "value" in given:
                    given["value"] = _as_dtype(given["value"], self._given["inputs"][name]["dtype"])
        return lines

    def _line(self, case: Mapping[str, Any]) -> WorkloadLine:
        scalars = case.get("scalars", {})
        generators = {name: tensor.get("data", {}).get("generator") for name, tensor in case["tensors"].items()}
        default_generator = "custom" if "custom" in generators.values() else "random"
        inputs: dict[str, LineInput] = {}
        for name in self._given["inputs"]:
            token = self._argument_tokens[name]
            if token in scalars:
                inputs[name] = {"type": "scalar", "value": scalars[token]["value"]}
            else:
                inputs[name] = {"type": generators.get(token) or default_generator}
        axes = {name: case["axes"][token] for name, token in self._axis_tokens.items() if token in case["axes"]}
        return read_workload_line({"axes": axes, "inputs": inputs, "tolerance": line_tolerance(case)})

    def _axis(self, given: _Axis) -> Axis:
        if "value" in given:
            return {"role": "constant", "type": "integer", "value": given["value"]}
        if "expression" in given:
            expression = re.sub(r"\w+", lambda word: self._axis_tokens.get(word[0], word[0]), given["expression"])
            return {"role": "derived", "type": "integer", "expression": expression}
        return {"role": "variable", "type": "integer"}

    def _argument(self, name: str, given: _Argument) -> Argument:
        dtype = names.dtype(given["dtype"])
        shape: list[int | str] = []
        for dimension in _dimensions(given):
            if dimension in self._axis_tokens:
                shape.append(self._axis_tokens[dimension])
            elif re.fullmatch(r"[0-9]{1,15}", dimension):
                shape.append(int(dimension))
            else:
                cause = f"its shape names “{dimension}”, which is not an axis"
                raise RecordError(Problem(cause, f"definition.{name}"))
        if shape:
            return {"name": self._argument_tokens[name], "tensor": {"shape": shape, "dtype": dtype}}
        return {"name": self._argument_tokens[name], "scalar": {"dtype": dtype}}


def _dimensions(argument: _Argument) -> list[str]:
    """Each is an axis's name or a number. A scalar has none."""
    return [str(dimension) for dimension in argument.get("shape") or []]


def _shape(argument: _Argument, sizes: Mapping[str, int]) -> list[int]:
    return [sizes[dimension] if dimension in sizes else int(dimension) for dimension in _dimensions(argument)]


def _as_dtype(value: float, dtype: str) -> float:
    """A manifest holds every scalar as a number, but a kernel must be passed the right Python type."""
    if dtype == "bool":
        return bool(value)
    if "int" in dtype:
        return int(value)
    return float(value)


def _derive(name: str, expression: str, sizes: Mapping[str, int]) -> int:
    try:
        size = evaluate(ast.parse(expression.strip(), mode="eval").body, sizes)
    except (SyntaxError, ValueError):
        size = None
    if size is None or size < 0:
        raise RecordError(Problem("has no size in this workload", f"workload.axes.{name}"))
    return int(size)


def json_file(role: str, name: str, document: Any) -> File:
    text = json.dumps(document, indent=2) + "\n"
    return File.of(role, f"{name[:190]}.json", "application/json", text)


def described(metadata: Metadata, description: str | None) -> Metadata:
    return {**metadata, "description": description[:2000]} if description else metadata
