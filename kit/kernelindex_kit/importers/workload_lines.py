"""One line of a FlashInfer-Bench or SOL-ExecBench workload file: the sizes, inputs and tolerances of one case."""

from collections.abc import Mapping
from typing import Any, NotRequired

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from kernelindex_kit.records import names
from kernelindex_kit.records.conventions import INPUT_FILES
from kernelindex_kit.records.kinds.envelope import Metadata
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import Scalar, Tolerance, WorkloadCase
from kernelindex_kit.records.manifest import Manifest
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import Number, Size

COMPARATOR = "definition_reference"

TOLERANCE_FIELDS = {
    "max_atol": "maxAbsoluteError",
    "max_rtol": "maxRelativeError",
    "required_matched_ratio": "requiredMatchedRatio",
}

# A case has no field for these two, so they stand among its scalars.
ERROR_CAP = "max_error_cap"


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
    for theirs in TOLERANCE_FIELDS.keys() & stated.keys():
        tolerance[TOLERANCE_FIELDS[theirs]] = stated[theirs]  # type: ignore[literal-required]
    if stated.get("allow_negative_inf"):
        tolerance["infinityPolicy"] = "exact_match"
    if stated.get(ERROR_CAP) is not None:
        scalars[ERROR_CAP] = {"dtype": "fp64", "value": stated[ERROR_CAP]}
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
