"""Figures from raw samples, computed the same way by the runner and the index."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean, geometric_mean, median, stdev
from typing import cast

from kernelindex_kit.policy.kernelbot import is_scored_by_last_case
from kernelindex_kit.records.kinds.run import Latency
from kernelindex_kit.records.kinds.workload import WorkloadSpec, WorkloadSuite
from kernelindex_kit.records.measurement import Measurement

Samples = Sequence[float]


def percentile(samples: Samples, share: float) -> float:
    """Interpolated linearly between the two nearest samples."""
    ordered = sorted(samples)
    position = share * (len(ordered) - 1)
    below = ordered[math.floor(position)]
    above = ordered[math.ceil(position)]
    return below + (above - below) * (position % 1)


STATISTICS: dict[str, Callable[[Samples], float]] = {
    "mean": fmean,
    "median": median,
    "geomean": geometric_mean,
    "minimum": min,
    "maximum": max,
    "p05": partial(percentile, share=0.05),
    "p95": partial(percentile, share=0.95),
}


def interval95(cases: Sequence[Samples]) -> tuple[float, float] | None:
    """The normal interval of the mean of the cases' means. One sample has none."""
    if any(len(samples) < 2 for samples in cases):
        return None
    mean = _mean_of_means(cases)
    variance_of_sum = sum(stdev(samples) ** 2 / len(samples) for samples in cases)
    margin = 1.96 * math.sqrt(variance_of_sum) / len(cases)
    # A slow outlier widens the interval, which must still not reach below the fastest samples.
    fastest = fmean(min(samples) for samples in cases)
    return max(mean - margin, fastest), mean + margin


def _mean_of_means(cases: Sequence[Samples]) -> float:
    return fmean(fmean(samples) for samples in cases)


def latency_of(cases: Sequence[Samples]) -> Latency:
    """The mean with its interval and, for a single case, its spread. Cases of different sizes have no joint spread."""
    latency: dict[str, int | list[int]] = {"mean": round(_mean_of_means(cases))}
    if interval := interval95(cases):
        latency["confidence95"] = [round(end) for end in interval]
    if len(cases) == 1:
        samples = cases[0]
        for name in ("median", "minimum", "maximum", "p05", "p95"):
            latency[name] = round(STATISTICS[name](samples))
        middle = median(samples)
        latency["mad"] = round(median(abs(sample - middle) for sample in samples))
    return cast(Latency, latency)


def aggregation_of(workload: WorkloadSpec) -> str:
    """The statistic that makes one figure of a workload's cases."""
    if "cases" not in workload:
        return "mean"
    return cast(WorkloadSuite, workload)["aggregation"]["statistic"]


def statistic_of(measurement: Measurement, statistic: str, workload: WorkloadSpec) -> float | None:
    return statistic_of_cases([case["samplesNs"] for case in measurement["cases"]], statistic, workload)


def statistic_of_cases(cases: Sequence[Samples], statistic: str, workload: WorkloadSpec) -> float | None:
    """The named statistic in nanoseconds, or None when it is unknown or a case was not timed.

    A suite aggregates that statistic of each case. Where the name is the aggregation itself, each case gives its mean.
    """
    aggregation = aggregation_of(workload)
    if is_scored_by_last_case(workload):
        cases = cases[-1:]
        statistic = "mean" if statistic == aggregation else statistic
        aggregation = "mean"
    # FlashInfer-Bench's and SOL-ExecBench's traces name no statistic, and both tools report the median.
    if statistic == "unspecified":
        statistic = "median"
    if statistic not in STATISTICS or aggregation not in STATISTICS:
        return None
    if not cases or not all(cases):
        return None
    of_case = fmean if statistic == aggregation else STATISTICS[statistic]
    return STATISTICS[aggregation]([of_case(samples) for samples in cases])


def real_statistic(statistic: str, *sources: str) -> str:
    """The statistic as stated, except that SOL-ExecBench's "mean" is taken to be geometric.

    Its leaderboard publishes no formula. Its figures fit a geometric mean over the cases, and many are below the least
    that an arithmetic mean could be.
    """
    return "geomean" if "sol-execbench" in sources and statistic == "mean" else statistic


def statistic_label(statistic: str, source: str) -> str:
    if real_statistic(statistic, source) != statistic:
        return "mean, inferred to be geometric"
    return "statistic not stated" if statistic == "unspecified" else statistic
