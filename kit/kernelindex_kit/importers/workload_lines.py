"""One line of a FlashInfer-Bench or SOL-ExecBench workload file: the sizes, inputs and tolerances of one case."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict, cast

from pydantic import TypeAdapter

from kernelindex_kit.records import names
from kernelindex_kit.records.conventions import INPUT_FILES
from kernelindex_kit.records.kinds.envelope import Metadata
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import Scalar, Tolerance, WorkloadCase
from kernelindex_kit.records.manifest import Manifest
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import Number, Size

COMPARATOR = "definition_reference"

# From a line's names to a manifest's.
_TOLERANCE_FIELDS = {
    "max_atol": "maxAbsoluteError",
    "max_rtol": "maxRelativeError",
    "required_matched_ratio": "requiredMatchedRatio",
}

# A case has no field for this tolerance, so it stands among the scalars.
_ERROR_CAP = "max_error_cap"


class LineInput(TypedDict):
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
    inputs: dict[str, LineInput]
    tolerance: NotRequired[_Tolerance | None]


_LINE = TypeAdapter(WorkloadLine)


def read_workload_line(document: Any) -> WorkloadLine:
    """Takes a bare line, as SOL-ExecBench writes it, or one wrapped in a trace, as FlashInfer-Bench does."""
    wrapped = isinstance(document, dict) and "workload" in document
    return validate(_LINE, document["workload"] if wrapped else document, "workload")


def bare_case(
    operation: Manifest[OperationSpec], line: WorkloadLine, tokens: Mapping[str, str], dtypes: Mapping[str, str]
) -> WorkloadCase:
    """All that a line says without its definition. `tokens` and `dtypes` go by the line's names for its inputs."""
    scalars: dict[str, Scalar] = {}
    inputs_from_files = {}
    for name, given in line["inputs"].items():
        if "value" in given:
            scalars[tokens[name]] = {"dtype": dtypes.get(name, "unknown"), "value": given["value"]}
        if "path" in given:
            inputs_from_files[name] = given
    # Inputs that come from other files are other work, even at the same sizes.
    if inputs_from_files:
        scalars[INPUT_FILES] = {"dtype": "int64", "value": names.fingerprint(inputs_from_files)}
    stated: Mapping[str, Any] = line.get("tolerance") or {}
    if stated.get(_ERROR_CAP) is not None:
        scalars[_ERROR_CAP] = {"dtype": "fp64", "value": stated[_ERROR_CAP]}

    axis_tokens = names.tokens(sorted(line["axes"]))
    case: WorkloadCase = {
        "operationSpecDigest": operation.digest,
        "axes": {token: line["axes"][name] for name, token in axis_tokens.items()},
        "tensors": {},
        "correctness": _case_tolerance(stated),
    }
    if scalars:
        case["scalars"] = scalars
    return case


def _case_tolerance(stated: Mapping[str, Any]) -> Tolerance:
    tolerance: dict[str, Any] = {"comparator": COMPARATOR}
    for in_line, in_case in _TOLERANCE_FIELDS.items():
        if in_line in stated:
            tolerance[in_case] = stated[in_line]
    if stated.get("allow_negative_inf"):
        tolerance["infinityPolicy"] = "exact_match"
    return cast(Tolerance, tolerance)


def line_tolerance(case: Mapping[str, Any]) -> dict[str, Any]:
    """The `tolerance` of the line that a case was made from."""
    stated = case["correctness"]
    tolerance = {in_line: stated[in_case] for in_line, in_case in _TOLERANCE_FIELDS.items() if in_case in stated}
    if _ERROR_CAP in case.get("scalars", {}):
        tolerance[_ERROR_CAP] = case["scalars"][_ERROR_CAP]["value"]
    if stated.get("infinityPolicy") == "exact_match":
        tolerance["allow_negative_inf"] = True
    return tolerance


def case_title(name: str, line: WorkloadLine) -> Metadata:
    sizes = ", ".join(f"{axis}={size}" for axis, size in line["axes"].items())
    return names.titled(f"{name} · {sizes}")
