"""What a time means in bytes and operations a second, beside the most that the card can do."""

from dataclasses import dataclass
from typing import cast

from kernelindex_kit.policy.data_sheets import SHEETS, Sheet
from kernelindex_kit.policy.statistics import STATISTICS
from kernelindex_kit.policy.work import Work, cases_of, work_of
from kernelindex_kit.records.kinds.environment import Hardware
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.manifest import Manifest

# A card can clock above the rate that its sheet assumes: an H100 SXM at 1,980 MHz is 8% over.
MARGIN = 1.1

# GB/s are bytes a nanosecond, and a TFLOP/s is this many operations a nanosecond.
_OPERATIONS_PER_NS = 1000
# The peak that limits operands of each dtype. Tensor cores take fp32 operands as TF32.
_HIGHEST_PEAK_FOR = {"bf16": "fp16", "fp32": "tf32"}


@dataclass(frozen=True, slots=True)
class Rate:
    value: float
    unit: str
    # Its share of the card's peak, and which peak that is: "memory" or a dtype. None for a card with no sheet.
    share: float | None = None
    peak: str = ""
    fits_cache: bool = False
    beyond_limit: bool = False


def least_time(
    operation: Manifest[OperationSpec], workload: WorkloadSpec, hardware: Hardware, gpu: str, aggregation: str
) -> float | None:
    """The nanoseconds below which a claim is beyond the physical limit. `aggregation` joins a suite's cases."""
    sheet = SHEETS.get(gpu)
    if not sheet:
        return None
    if "cases" not in workload:
        return _least_time(work_of(operation, workload, hardware), sheet) or None
    cases = cases_of(operation.spec, cast(WorkloadSuite, workload))
    times = [_least_time(work_of(operation, case, hardware), sheet) for case in cases]
    if aggregation not in STATISTICS or (aggregation == "geomean" and not all(times)):
        return None
    return STATISTICS[aggregation](times) or None


def rates(work: Work, gpu: str, nanoseconds: float) -> list[Rate]:
    """A rate beyond the limit comes first, and otherwise the one that is nearest its peak."""
    sheet = SHEETS.get(gpu)
    found = []
    if work.flops:
        found.append(_compute_rate(work, sheet, nanoseconds))
    found.append(_memory_rate(work, sheet, nanoseconds))
    return sorted(found, key=lambda rate: (rate.beyond_limit, rate.share or 0), reverse=True)


def _memory_rate(work: Work, sheet: Sheet | None, nanoseconds: float) -> Rate:
    bandwidth = work.bytes / nanoseconds
    if not sheet:
        return Rate(bandwidth, "GB/s")
    return Rate(
        bandwidth,
        "GB/s",
        share=bandwidth / sheet.bandwidth,
        peak="memory",
        fits_cache=not _uncached_bytes(work, sheet),
        beyond_limit=nanoseconds < _least_moving_time(work, sheet),
    )


def _compute_rate(work: Work, sheet: Sheet | None, nanoseconds: float) -> Rate:
    tflops = work.flops / nanoseconds / _OPERATIONS_PER_NS
    if not sheet:
        return Rate(tflops, "TFLOP/s")
    dtype = work.dtype
    # TF32 is the only way past the fp32 peak.
    if dtype == "fp32" and tflops > sheet.fp32 * MARGIN:
        dtype = "tf32"
    peak = sheet.peaks.get("fp16" if dtype == "bf16" else dtype)
    if not peak:
        return Rate(tflops, "TFLOP/s")
    beyond_limit = nanoseconds < _least_computing_time(work, sheet)
    return Rate(tflops, "TFLOP/s", share=tflops / peak, peak=dtype, beyond_limit=beyond_limit)


def _least_time(work: Work | None, sheet: Sheet) -> float:
    """Zero for work that is not known, which may take any time at all."""
    if not work:
        return 0
    return max(_least_moving_time(work, sheet), _least_computing_time(work, sheet))


def _least_moving_time(work: Work, sheet: Sheet) -> float:
    return _uncached_bytes(work, sheet) / (sheet.bandwidth * MARGIN)


def _least_computing_time(work: Work, sheet: Sheet) -> float:
    """Zero where the sheet has no peak for the operands."""
    peak = sheet.peaks.get(_HIGHEST_PEAK_FOR.get(work.dtype, work.dtype))
    if not peak:
        return 0
    return work.flops / (peak * _OPERATIONS_PER_NS * MARGIN)


def _uncached_bytes(work: Work, sheet: Sheet) -> int:
    """The cache may still be full of the data from the call before, so only the rest has to cross the bus."""
    cache_bytes = sheet.cache * 2**20
    return max(work.bytes - cache_bytes, 0)
