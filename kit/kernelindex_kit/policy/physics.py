"""What a time means in bytes and operations a second, beside the most that the card can do."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple, cast

from kernelindex_kit.policy.hardware import CPU_VENDOR
from kernelindex_kit.policy.statistics import STATISTICS
from kernelindex_kit.records.kinds.environment import Hardware
from kernelindex_kit.records.kinds.operation import Argument, OperationSpec
from kernelindex_kit.records.kinds.workload import Tensor, WorkloadCase, WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.manifest import Manifest

# A card can clock above the rate that its sheet assumes: an H100 SXM at 1,980 MHz is 8% over.
MARGIN = 1.1

_BOOK = (
    "Stas Bekman, Machine Learning Engineering",
    "https://github.com/stas00/ml-engineering/blob/b9e29720eebd4aa946fa9678975385efbc90a777/compute/accelerator/README.md",
)
_B200 = ("Glenn Lockwood, B200", "https://glennklockwood.com/garden/processors/B200")
_TUNING = ("NVIDIA, Blackwell Tuning Guide", "https://docs.nvidia.com/cuda/blackwell-tuning-guide/")
_MI355X = (
    "Tom's Hardware, AMD's Instinct MI355X",
    "https://www.tomshardware.com/pc-components/gpus/amds-instinct-mi355x-accelerator-will-consume-1-400-watts",
)
_ROCM = ("AMD, GPU specifications", "https://rocm.docs.amd.com/en/7.13.0-preview/reference/gpu-specs.html")


class Sheet(NamedTuple):
    """One card's data-sheet peaks: GB/s, MiB of L2 and L3 cache, and dense TFLOP/s. Zero is unknown."""

    bandwidth: int
    cache: int
    fp32: float
    tf32: float
    fp16: float
    fp8: float
    sources: tuple[tuple[str, str], ...] = (_BOOK,)

    @property
    def peaks(self) -> dict[str, float]:
        known = {"fp32": self.fp32, "tf32": self.tf32, "fp16": self.fp16, "fp8": self.fp8}
        return {dtype: peak for dtype, peak in known.items() if peak}


SHEETS = {
    "nvidia-gb200": Sheet(8000, 126, 80, 1250, 2500, 5000, (_BOOK, _B200, _TUNING)),
    "nvidia-b200": Sheet(8000, 126, 80, 1125, 2250, 4500, (_BOOK, _TUNING)),
    "nvidia-h200": Sheet(4800, 50, 67, 494.5, 989, 1979),
    "nvidia-h100-80gb-hbm3": Sheet(3350, 50, 67, 494.5, 989, 1979),
    "nvidia-h100-pcie": Sheet(2000, 50, 51, 378, 756, 1513),
    "nvidia-a100-sxm4-80gb": Sheet(2000, 40, 19.5, 156, 312, 0),
    "nvidia-a100-pcie-80gb": Sheet(1940, 40, 19.5, 156, 312, 0),
    "amd-instinct-mi300x": Sheet(5300, 288, 163.4, 653.7, 1300, 2600),
    "amd-instinct-mi325x": Sheet(6000, 288, 163.4, 653.7, 1300, 2600),
    "amd-instinct-mi350x": Sheet(8000, 288, 0, 0, 2300, 4600, (_BOOK, _ROCM)),
    # The same chip at 2,400 MHz, against 2,200.
    "amd-instinct-mi355x": Sheet(8000, 288, 0, 0, 2500, 5000, (_MI355X, _ROCM)),
}

# Wider integers and booleans are left out: they are indices or masks, which choose what else is read.
_WIDTHS = {"fp64": 8, "fp32": 4, "fp16": 2, "bf16": 2, "fp8": 1, "int8": 1, "uint8": 1}
_SAME_SHAPE = {"activation", "softmax", "norm", "rmsnorm", "layernorm", "normalization", "scan"}
# The families that must read each input, and write each output, in full.
FAMILIES = {*_SAME_SHAPE, "elementwise", "reduction", "gemm", "gemv"}
_SKIPS_DATA = re.compile(r"sparse|triangular|diagonal|symmetric|masked|grouped|paged")
_QUANTISES = re.compile(r"fp[468]|int[48]")


@dataclass(frozen=True, slots=True)
class Work:
    """The least that one call must do. `flops` is zero unless it is a plain GEMM, whose operands are of `dtype`."""

    bytes: int
    flops: int = 0
    dtype: str = ""


@dataclass(frozen=True, slots=True)
class Rate:
    value: float
    unit: str
    # Of the peak that `peak` names. None for a card with no sheet.
    share: float | None = None
    peak: str = ""
    fits_cache: bool = False
    beyond_limit: bool = False


def work_of(operation: Manifest[OperationSpec], workload: WorkloadSpec, hardware: Hardware) -> Work | None:
    """None where the tensors' sizes do not give the bytes moved, or several cards share them."""
    if hardware["vendor"] != CPU_VENDOR and hardware.get("count", 1) > 1:
        return None
    spec, name, case = operation.spec, operation.metadata["name"], cast(WorkloadCase, workload)
    names = [given["name"] for given in spec["inputs"] if "tensor" in given]
    if spec["family"] not in FAMILIES or _SKIPS_DATA.search(name) or {*names} - {*case.get("tensors", ())}:
        return None
    inputs = [case["tensors"][given] for given in names]
    outputs = inputs and (_stated_outputs(spec, case) or _implied_outputs(name, spec["family"], inputs))
    if not outputs or any(_kind(t) not in _WIDTHS or 0 in t.get("strides", ()) for t in inputs + outputs):
        return None
    moved = sum(math.prod(tensor["shape"]) * _WIDTHS[_kind(tensor)] for tensor in inputs + outputs)
    operands = [case["tensors"][given] for given in names if "scale" not in given]
    if spec["family"] == "gemm" and len(operands) == 2 and len({*map(_kind, operands)}) == 1:
        dtype = _kind(operands[0])
        if "int" not in dtype and {*_QUANTISES.findall(name)} <= {dtype}:
            for m, n, k in _products(*operands):
                if [tensor["shape"] for tensor in outputs] == [[m, n]]:
                    return Work(moved, 2 * m * n * k, dtype)
    return Work(moved) if moved else None


def least_time(
    operation: Manifest[OperationSpec], workload: WorkloadSpec, hardware: Hardware, gpu: str, aggregation: str
) -> float | None:
    """The nanoseconds below which a claim is beyond the physical limit. `aggregation` joins a suite's cases."""
    is_suite = "cases" in workload
    cases = _cases_of(operation.spec, cast(WorkloadSuite, workload)) if is_suite else [workload]
    works = [work_of(operation, case, hardware) for case in cases]
    # A case that gives no bound may take any time at all.
    times = [_least_time(work, SHEETS[gpu]) if work and gpu in SHEETS else 0 for work in works]
    if not is_suite:
        return times[0] or None
    if aggregation not in STATISTICS or (aggregation == "geomean" and not all(times)):
        return None
    return STATISTICS[aggregation](times) or None


def _least_time(work: Work, sheet: Sheet) -> float:
    return max(_least_moving_time(work, sheet), _least_computing_time(work, sheet))


def _least_moving_time(work: Work, sheet: Sheet) -> float:
    return _uncached_bytes(work, sheet) / (sheet.bandwidth * MARGIN)


def _least_computing_time(work: Work, sheet: Sheet) -> float:
    """Zero where the sheet has no peak for the operands. Tensor cores take fp32 operands as TF32."""
    peak = sheet.peaks.get({"bf16": "fp16", "fp32": "tf32"}.get(work.dtype, work.dtype))
    return work.flops / (peak * 1000 * MARGIN) if peak else 0


def _uncached_bytes(work: Work, sheet: Sheet) -> int:
    """The cache may hold its fill of the data from the call before, so only the rest has to cross the bus."""
    return max(work.bytes - sheet.cache * 2**20, 0)


def _cases_of(spec: OperationSpec, suite: WorkloadSuite) -> list[WorkloadSpec]:
    """A suite gives only each case's sizes, so the operation's shapes give its tensors."""
    cases = []
    for case in suite["cases"]:
        sizes = _sizes(spec, case["axes"])
        tensors = {given["name"]: tensor for given in spec["inputs"] if (tensor := _sized(given, sizes))}
        cases.append(cast(WorkloadSpec, {"axes": case["axes"], "tensors": tensors}))
    return cases


def _sizes(spec: OperationSpec, axes: dict[str, int]) -> dict[int | str, int]:
    sizes: dict[int | str, int] = {name: axis["value"] for name, axis in spec["axes"].items() if "value" in axis}
    sizes.update(axes.items())
    return sizes


def _sized(given: Argument, sizes: dict[int | str, int]) -> Tensor | None:
    """None for a scalar, and for a tensor with a size that is not known."""
    if "tensor" not in given:
        return None
    shape = [size if isinstance(size, int) else sizes.get(size, -1) for size in given["tensor"]["shape"]]
    return {"shape": shape, "dtype": given["tensor"]["dtype"]} if min(shape) >= 0 else None


def rates(work: Work, gpu: str, nanoseconds: float) -> list[Rate]:
    """The rate that is nearest its peak comes first."""
    sheet = SHEETS.get(gpu)
    bandwidth = work.bytes / nanoseconds
    found = [_compute_rate(work, sheet, nanoseconds)] if work.flops else []
    if sheet:
        fits_cache = not _uncached_bytes(work, sheet)
        beyond = nanoseconds < _least_moving_time(work, sheet)
        found.append(Rate(bandwidth, "GB/s", bandwidth / sheet.bandwidth, "memory", fits_cache, beyond))
    else:
        found.append(Rate(bandwidth, "GB/s"))
    return sorted(found, key=lambda rate: (not rate.beyond_limit, -(rate.share or 0)))


def _compute_rate(work: Work, sheet: Sheet | None, nanoseconds: float) -> Rate:
    tflops = work.flops / nanoseconds / 1000
    dtype = work.dtype
    # Tensor cores take fp32 operands as TF32, which is the only way past the fp32 peak.
    if sheet and dtype == "fp32" and tflops > sheet.fp32 * MARGIN:
        dtype = "tf32"
    if sheet and (peak := sheet.peaks.get("fp16" if dtype == "bf16" else dtype)):
        return Rate(
            tflops, "TFLOP/s", tflops / peak, dtype, beyond_limit=nanoseconds < _least_computing_time(work, sheet)
        )
    return Rate(tflops, "TFLOP/s")


def _kind(tensor: Tensor) -> str:
    return tensor["dtype"].partition("_")[0]


def _products(a: Tensor, b: Tensor) -> list[tuple[int, int, int]]:
    """Each (m, n, k) that two matrices can be multiplied to, with the untransposed reading first."""
    if not len(a["shape"]) == len(b["shape"]) == 2:
        return []
    return [(m, n, k) for m, k in (a["shape"], a["shape"][::-1]) for j, n in (b["shape"], b["shape"][::-1]) if j == k]


def _stated_outputs(spec: OperationSpec, case: WorkloadCase) -> list[Tensor]:
    sizes = _sizes(spec, case["axes"])
    for given in spec["inputs"]:
        if "tensor" in given:
            sizes.update(zip(given["tensor"]["shape"], case["tensors"][given["name"]]["shape"], strict=False))
    outputs = [_sized(given, sizes) for given in spec["outputs"] if "tensor" in given]
    return cast(list[Tensor], outputs) if all(outputs) else []


def _implied_outputs(name: str, family: str, inputs: list[Tensor]) -> list[Tensor]:
    """KernelBench states no outputs, but a problem of its level 1 is a single operation, so its family gives them."""
    if not name.startswith("kernelbench-l1-"):
        return []
    if family == "gemm" and len(inputs) == 2:
        return [{"shape": [m, n], "dtype": inputs[0]["dtype"]} for m, n, _ in _products(*inputs)[:1]]
    return inputs if family in _SAME_SHAPE and len(inputs) == 1 else []
