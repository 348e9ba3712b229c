"""The statistics of a timing, as KernelBench writes them for its baselines and its evaluations alike."""

import math
from typing import Any, NotRequired, TypedDict

from kernelindex_kit.importers.results import confidence95, whole_nanoseconds
from kernelindex_kit.records.values import Count, Magnitude, Positive, Text200


class Statistics(TypedDict):
    """In milliseconds."""

    mean: Positive
    std: NotRequired[Magnitude]
    min: NotRequired[Magnitude]
    max: NotRequired[Magnitude]
    num_trials: NotRequired[Count]
    hardware: NotRequired[Text200]


class FullStatistics(TypedDict):
    """A baseline needs them all, since a mean alone could not tell a copy from a new measurement."""

    mean: Positive
    std: Magnitude
    min: Magnitude
    max: Magnitude
    num_trials: Count
    hardware: NotRequired[Text200]


def finite_or_none(given: object) -> object:
    """The scripts write NaN or Infinity where they could not take a time."""
    return None if isinstance(given, float) and not math.isfinite(given) else given


def stated_statistics(given: object) -> object:
    """The statistics without those that are null or not finite. None if there are none, or the mean is such a one."""
    if not isinstance(given, dict):
        return given or None
    stated = {name: value for name, value in given.items() if finite_or_none(value) is not None}
    if not given or ("mean" in given and "mean" not in stated):
        return None
    return stated


def timing_fields(times: Statistics | FullStatistics) -> dict[str, Any]:
    """A run's `timing` and, for the standard deviation, its `measurements`."""
    latency: dict[str, Any] = {"mean": whole_nanoseconds(times["mean"], "ms")}
    fields: dict[str, Any] = {"timing": {"primaryStatistic": "mean", "latencyNs": latency}}
    if "min" in times:
        latency["minimum"] = whole_nanoseconds(times["min"], "ms")
    if "max" in times:
        latency["maximum"] = whole_nanoseconds(times["max"], "ms")
    if "num_trials" in times:
        fields["timing"]["samples"] = times["num_trials"]
    if "std" in times:
        deviation = whole_nanoseconds(times["std"], "ms")
        fields["measurements"] = [{"metric": "latency", "unit": "ns", "statistic": "std", "value": deviation}]
        if "num_trials" in times:
            least = latency.get("minimum", 0)
            latency["confidence95"] = confidence95(latency["mean"], deviation, times["num_trials"], least)
    return fields
