"""The least that one call must move and compute, where the sizes of its tensors tell."""

import math
import re
from dataclasses import dataclass
from typing import cast

from kernelindex_kit.policy.hardware import CPU_VENDOR
from kernelindex_kit.records.kinds.environment import Hardware
from kernelindex_kit.records.kinds.operation import Argument, OperationSpec
from kernelindex_kit.records.kinds.workload import Tensor, WorkloadCase, WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.manifest import Manifest

# Bytes an element. Wider integers and booleans are left out: they are indices or masks, which choose what else is read.
_WIDTHS = {"fp64": 8, "fp32": 4, "fp16": 2, "bf16": 2, "fp8": 1, "int8": 1, "uint8": 1}
# The families whose output has the shape of their input.
_SAME_SHAPE = {"activation", "softmax", "norm", "rmsnorm", "layernorm", "normalization", "scan"}
# The families that must read each input, and write each output, in full.
FAMILIES = {*_SAME_SHAPE, "elementwise", "reduction", "gemm", "gemv"}
# These two are searched for in an operation's name.
_SKIPS_DATA = re.compile(r"sparse|triangular|diagonal|symmetric|masked|grouped|paged")
_NARROW_DTYPE = re.compile(r"fp[468]|int[48]")


@dataclass(frozen=True, slots=True)
class Work:
    """The least that one call must do. `flops` is zero unless it is a plain GEMM, whose operands are of `dtype`."""

    bytes: int
    flops: int = 0
    dtype: str = ""


def work_of(operation: Manifest[OperationSpec], workload: WorkloadSpec, hardware: Hardware) -> Work | None:
    """None where the tensors' sizes do not give the bytes moved, or several cards share them."""
    if hardware["vendor"] != CPU_VENDOR and hardware.get("count", 1) > 1:
        return None
    spec = operation.spec
    name = operation.metadata["name"]
    if spec["family"] not in FAMILIES or _SKIPS_DATA.search(name):
        return None

    case = cast(WorkloadCase, workload)
    tensors = case.get("tensors", {})
    input_names = [given["name"] for given in spec["inputs"] if "tensor" in given]
    if not input_names or any(input_name not in tensors for input_name in input_names):
        return None
    inputs = [tensors[input_name] for input_name in input_names]
    outputs = _stated_outputs(spec, case) or _implied_outputs(name, spec["family"], inputs)
    if not outputs or not all(_is_moved_in_full(tensor) for tensor in inputs + outputs):
        return None

    moved = sum(math.prod(tensor["shape"]) * _WIDTHS[_base_dtype(tensor)] for tensor in inputs + outputs)
    if spec["family"] == "gemm":
        operands = [tensors[input_name] for input_name in input_names if "scale" not in input_name]
        flops = _gemm_flops(name, operands, outputs)
        if flops is not None:
            return Work(moved, flops, _base_dtype(operands[0]))
    return Work(moved) if moved else None


def cases_of(spec: OperationSpec, suite: WorkloadSuite) -> list[WorkloadSpec]:
    """A suite gives only each case's sizes, so the operation's shapes give its tensors."""
    cases = []
    for case in suite["cases"]:
        sizes = _axis_sizes(spec, case["axes"])
        tensors = {}
        for given in spec["inputs"]:
            if tensor := _tensor_at(given, sizes):
                tensors[given["name"]] = tensor
        cases.append(cast(WorkloadSpec, {"axes": case["axes"], "tensors": tensors}))
    return cases


def _base_dtype(tensor: Tensor) -> str:
    """`fp8_e4m3` gives `fp8`."""
    return tensor["dtype"].partition("_")[0]


def _is_moved_in_full(tensor: Tensor) -> bool:
    """A stride of zero means a broadcast, which reads fewer elements than the shape has."""
    return _base_dtype(tensor) in _WIDTHS and 0 not in tensor.get("strides", ())


def _gemm_flops(operation_name: str, operands: list[Tensor], outputs: list[Tensor]) -> int | None:
    """None unless two floating-point matrices of one dtype are multiplied, in that dtype, into one output."""
    if len(operands) != 2:
        return None
    left, right = operands
    dtype = _base_dtype(left)
    if _base_dtype(right) != dtype or "int" in dtype:
        return None
    # A kernel that quantises its operands computes at another peak than theirs.
    if any(named != dtype for named in _NARROW_DTYPE.findall(operation_name)):
        return None
    output_shapes = [tensor["shape"] for tensor in outputs]
    for m, n, k in _product_sizes(left, right):
        if output_shapes == [[m, n]]:
            return 2 * m * n * k
    return None


def _product_sizes(left: Tensor, right: Tensor) -> list[tuple[int, int, int]]:
    """Each (m, n, k) at which two matrices can be multiplied if either may be transposed. As they stand comes first."""
    if len(left["shape"]) != 2 or len(right["shape"]) != 2:
        return []
    sizes = []
    for m, k in (left["shape"], left["shape"][::-1]):
        for rows, n in (right["shape"], right["shape"][::-1]):
            if rows == k:
                sizes.append((m, n, k))
    return sizes


def _axis_sizes(spec: OperationSpec, axes: dict[str, int]) -> dict[int | str, int]:
    """The operation's constant axes, and the case's own."""
    sizes: dict[int | str, int] = {name: axis["value"] for name, axis in spec["axes"].items() if "value" in axis}
    sizes.update(axes.items())
    return sizes


def _tensor_at(given: Argument, sizes: dict[int | str, int]) -> Tensor | None:
    """An argument at these sizes. None for a scalar, and for a tensor with a size that is not known."""
    if "tensor" not in given:
        return None
    shape = []
    for dimension in given["tensor"]["shape"]:
        size = dimension if isinstance(dimension, int) else sizes.get(dimension)
        if size is None or size < 0:
            return None
        shape.append(size)
    return {"shape": shape, "dtype": given["tensor"]["dtype"]}


def _stated_outputs(spec: OperationSpec, case: WorkloadCase) -> list[Tensor]:
    """Empty unless the size of every output is known."""
    sizes = _axis_sizes(spec, case["axes"])
    for given in spec["inputs"]:
        if "tensor" in given:
            axes = given["tensor"]["shape"]
            sizes.update(zip(axes, case["tensors"][given["name"]]["shape"], strict=False))
    outputs = [_tensor_at(given, sizes) for given in spec["outputs"] if "tensor" in given]
    return cast(list[Tensor], outputs) if all(outputs) else []


def _implied_outputs(operation_name: str, family: str, inputs: list[Tensor]) -> list[Tensor]:
    """KernelBench states no outputs, but a problem of its level 1 is a single operation, so its family gives them."""
    if not operation_name.startswith("kernelbench-l1-"):
        return []
    if family in _SAME_SHAPE and len(inputs) == 1:
        return inputs
    if family == "gemm" and len(inputs) == 2:
        left, right = inputs
        if sizes := _product_sizes(left, right):
            m, n, _ = sizes[0]
            return [{"shape": [m, n], "dtype": left["dtype"]}]
    return []
