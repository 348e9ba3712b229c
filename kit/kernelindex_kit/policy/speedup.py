"""How many times faster a kernel is than the reference that was timed beside it.

`audit` derives published figures again from stored samples, so the same samples must always give the same ones.
"""

import math
import random
from collections.abc import Sequence
from statistics import fmean, geometric_mean
from typing import NamedTuple

from kernelindex_kit.policy.statistics import percentile
from kernelindex_kit.records.kinds.run import BenchmarkRun, Figure
from kernelindex_kit.records.measurement import Measurement, is_timed

SPEEDUP_METRIC = "speedup_over_reference"
_STATISTICS = ("fastest_tenth", "confidence95_low", "confidence95_high")
# Other work on the host only ever adds to a time, so the fast calls are the ones that say most about a kernel.
_UNDISTURBED_SHARE = 0.1
_RESAMPLES = 200
_INTERVAL = (0.025, 0.975)


class Speedup(NamedTuple):
    """`low` and `high` are the ends of a 95% interval."""

    value: float
    low: float
    high: float


class SamplePair(NamedTuple):
    """One case's times, in nanoseconds."""

    reference: Sequence[int]
    kernel: Sequence[int]


def speedup_of(measurement: Measurement) -> Speedup | None:
    """None if the reference was not timed."""
    cases = measurement["cases"]
    if not is_timed(measurement) or not all(case.get("referenceSamplesNs") for case in cases):
        return None
    return speedup_from([SamplePair(case["referenceSamplesNs"], case["samplesNs"]) for case in cases])


def speedup_from(cases: Sequence[SamplePair]) -> Speedup:
    """A suite's speedup is the geometric mean of its cases'. The same samples always give the same interval."""
    draw = random.Random(0)
    resampled = [_ratio([_resample(case, draw) for case in cases]) for _ in range(_RESAMPLES)]
    low, high = (percentile(resampled, share) for share in _INTERVAL)
    return Speedup(_ratio(cases), low, high)


def figures_of(speedup: Speedup) -> list[Figure]:
    """As a run's manifest holds it."""
    return [
        {"metric": SPEEDUP_METRIC, "unit": "ratio", "statistic": statistic, "value": float(f"{value:.6g}")}
        for statistic, value in zip(_STATISTICS, speedup, strict=True)
    ]


def speedup_in_run(run: BenchmarkRun) -> Speedup | None:
    figures = run.get("measurements", [])
    values = {figure["statistic"]: figure["value"] for figure in figures if figure["metric"] == SPEEDUP_METRIC}
    if values.keys() != set(_STATISTICS):
        return None
    return Speedup(*(values[statistic] for statistic in _STATISTICS))


def _ratio(cases: Sequence[SamplePair]) -> float:
    return geometric_mean(_undisturbed(case.reference) / _undisturbed(case.kernel) for case in cases)


def _undisturbed(samples_ns: Sequence[int]) -> float:
    count = math.ceil(_UNDISTURBED_SHARE * len(samples_ns))
    return fmean(sorted(samples_ns)[:count])


def _resample(case: SamplePair, draw: random.Random) -> SamplePair:
    reference = draw.choices(case.reference, k=len(case.reference))
    kernel = draw.choices(case.kernel, k=len(case.kernel))
    return SamplePair(reference, kernel)
