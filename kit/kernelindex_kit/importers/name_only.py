"""Manifests for an operation, a workload or an implementation that a file names but does not define.

Only a manifest's `spec` is hashed, so all that tells one of these from another has to go there.
"""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from kernelindex_kit.importers.families import family_of
from kernelindex_kit.importers.privacy import without_homes
from kernelindex_kit.records import names
from kernelindex_kit.records.conventions import flag_of
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import Scalar, WorkloadCase, WorkloadSpec
from kernelindex_kit.records.manifest import IMPLEMENTATION, OPERATION, WORKLOAD, Manifest
from kernelindex_kit.records.values import LARGEST


@lru_cache(maxsize=256)
def named_operation(tool: str, title: str, axes: tuple[str, ...] = ()) -> Manifest[OperationSpec]:
    """Operations of the same title from two tools stay apart, since nothing says that they compute the same."""
    axis_names = names.tokens(sorted(axes)).values()
    return OPERATION.build(
        names.titled(title),
        {
            "family": family_of(title),
            "axes": {axis: {"role": "variable", "type": "integer"} for axis in axis_names},
            "inputs": [{"name": "unspecified"}],
            "outputs": [{"name": "unspecified"}],
            "semantics": {
                "expression": f"Known only by its name in a {tool} file: {title}",
                "mutation": "none",
                "determinism": "unspecified",
            },
        },
    )


def named_case(operation: Manifest[OperationSpec], settings: Mapping[str, Any]) -> Manifest[WorkloadSpec]:
    """Whole numbers become axes and other numbers scalars. Any other setting becomes a flag, such as `layout_nhwc`."""
    case: WorkloadCase = {
        "operationSpecDigest": operation.digest,
        "axes": {},
        "tensors": {},
        "correctness": {"comparator": "not_asserted"},
    }
    scalars: dict[str, Scalar] = {}
    shown = {name: _shown(value) for name, value in settings.items()}
    for name, spelt in names.tokens(sorted(settings)).items():
        value = settings[name]
        if isinstance(value, bool):
            scalars[spelt] = {"dtype": "bool", "value": int(value)}
        elif not (isinstance(value, int | float) and abs(value) <= LARGEST):
            scalars[flag_of(spelt, shown[name])] = {"dtype": "bool", "value": 1}
        elif value == int(value):
            case["axes"][spelt] = int(value)
        else:
            scalars[spelt] = {"dtype": "fp64", "value": value}
    if scalars:
        case["scalars"] = scalars
    listed = ", ".join(f"{name}={value}" for name, value in shown.items())
    title = f"{operation.title} · {listed}" if listed else operation.title
    return WORKLOAD.build(names.titled(title), case)


def bare_implementation(operation: Manifest[OperationSpec], name: str) -> ImplementationRevision:
    """With no code to tell it from others, an implementation's name stands as its version."""
    version = name if len(name) <= 100 else f"{name[:86]}-{names.fingerprint(name):x}"
    return {
        "projectRevision": {"version": version},
        "operation": {"specDigest": operation.digest},
        "callable": {"language": "unknown"},
        "support": {"hardwareArchitectures": [], "dtypes": []},
        "licensing": {},
    }


def named_implementation(operation: Manifest[OperationSpec], name: str) -> Manifest[ImplementationRevision]:
    title = name if name == operation.title else f"{operation.title} · {name}"
    return IMPLEMENTATION.build(names.titled(title), bare_implementation(operation, name.lower()))


def _shown(value: Any) -> str:
    if not isinstance(value, str):
        return json.dumps(value, sort_keys=True).removesuffix(".0")
    if value.startswith("torch."):
        return names.dtype(value)
    return without_homes(value)
