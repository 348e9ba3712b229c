"""How a trace's time was taken. A trace does not say, so this follows each tool's own source.

Both tools flush the L2 cache before every call. Each began with the mean of times by CUDA events, and went over to the
median of times by CUPTI in a single commit. So the timer settles the statistic.
"""

import datetime
from typing import NamedTuple

from kernelindex_kit.policy.sources import FLASHINFER_TRACE, SOL_TRACE
from kernelindex_kit.policy.timing import family_of
from kernelindex_kit.records import names
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.measurement import Timer

# The days of FlashInfer-Bench's commit 0cd5b6e1 and of SOL-ExecBench's 8d2237d.
FLASHINFER_CUPTI_SINCE = datetime.date(2026, 2, 24)
SOL_CUPTI_SINCE = datetime.date(2026, 4, 15)

_IMPORTED_FAMILIES = (names.token(FLASHINFER_TRACE), names.token(SOL_TRACE))
# kernelindex.com's export gives all of FlashInfer-Bench's traces one protocol, which calls every time a mean.
_EXPORTED_FAMILY = "flashinfer_bench_trace"


class TraceTiming(NamedTuple):
    # None where either timer may have run. The statistic is then that of the newer one.
    timer: Timer | None
    statistic: str


_BY_EVENTS = TraceTiming("events", "mean")
_BY_CUPTI = TraceTiming("profiler", "median")
_BY_EITHER = TraceTiming(None, "median")
# By the timer that the importer put in the protocol.
_BY_STATED_TIMER = {"harness_reported": _BY_EVENTS, "cupti": _BY_CUPTI}


def trace_timing(run: BenchmarkRun, protocol: BenchmarkProtocol) -> TraceTiming | None:
    """None for a run that is not a FlashInfer-Bench or SOL-ExecBench trace."""
    family = family_of(protocol)
    if family in _IMPORTED_FAMILIES:
        return _BY_STATED_TIMER.get(protocol["measurement"]["timer"], _BY_EITHER)
    if family == _EXPORTED_FAMILY:
        day = datetime.datetime.fromisoformat(run["observedAt"]).date()
        return _BY_EVENTS if day < FLASHINFER_CUPTI_SINCE else _BY_EITHER
    return None


def is_stand_in_statistic(stated: str, protocol: BenchmarkProtocol) -> bool:
    """Whether a trace's run states this statistic only because the trace states none. Any other is a claim."""
    return stated == "unspecified" or (stated == "mean" and family_of(protocol) == _EXPORTED_FAMILY)
