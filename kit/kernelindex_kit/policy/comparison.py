"""Which runs may be compared, and by which number."""

import re
from dataclasses import dataclass
from functools import lru_cache

from kernelindex_kit.records.digests import json_digest
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.kinds.workload import WorkloadSpec

_MEMORY = {"b", "bytes", "kb", "mb", "gb", "kib", "mib", "gib"}
_LOWEST_FIRST = {"ns", "us", "ms", "s", "cycles", *_MEMORY}
_TIME_WORDS = {"time", "latency", "runtime", "duration", "ms", "us", "ns"}
# Not everything that ends in "ps" is per second: picoseconds, steps, warps.
_RATE = re.compile(r".+(_s|_per_second)|[kmgtpe]?flops|[kmgtpe]ops|iops|([kmgt]i?)?bps|[fiqrst]ps")


@dataclass(frozen=True, slots=True)
class Primary:
    """The one number of a run that is compared and ranked. `low` and `high` are the ends of its 95% interval."""

    metric: str
    statistic: str
    unit: str
    value: float
    low: float | None = None
    high: float | None = None
    samples: int | None = None


def primary_measurement(run: BenchmarkRun) -> Primary | None:
    """The primary statistic of its timing or, where it has no timing, its first measurement."""
    if timing := run.get("timing"):
        statistic = timing["primaryStatistic"]
        latency = timing["latencyNs"]
        value = latency.get(statistic)
        if not isinstance(value, int):
            return None
        low = high = None
        if "confidence95" in latency:
            low, high = latency["confidence95"]
        return Primary("latency", statistic, "ns", value, low, high, timing.get("samples"))
    if measurements := run.get("measurements"):
        first = measurements[0]
        samples = first.get("sampleCount")
        return Primary(first["metric"], first["statistic"], first["unit"], first["value"], samples=samples)
    return None


def metric_key(primary: Primary | None) -> str:
    return f"{primary.metric}:{primary.statistic}:{primary.unit}" if primary else "none"


def correctness_key(workload: WorkloadSpec) -> str:
    return json_digest({"correctness": workload["correctness"]})


def comparison_key(run: BenchmarkRun, *, operation_digest: str, correctness: str) -> str:
    """Runs with the same key form a comparison group.

    `operation_digest` is the one that the run's workload names, and `correctness` is that workload's `correctness_key`.
    """
    metric = metric_key(primary_measurement(run))
    return _key(
        operation_digest,
        run["workloadDigest"],
        run["protocolDigest"],
        run["environmentDigest"],
        correctness,
        metric,
    )


@lru_cache(maxsize=4096)
def _key(operation: str, workload: str, protocol: str, environment: str, correctness: str, metric: str) -> str:
    parts = {
        "v": 1,
        "operation": operation,
        "workload": workload,
        "protocol": protocol,
        "environment": environment,
        "correctness": correctness,
        "metric": metric,
    }
    return json_digest(parts)


def direction(unit: str) -> int | None:
    """1 where the lowest value wins, -1 where the highest does, and None for a unit that says neither."""
    if unit in _LOWEST_FIRST:
        return 1
    # A heading such as "Time [s]" can look like a rate once it is spelt as a unit.
    if not _TIME_WORDS.isdisjoint(unit.split("_")):
        return None
    return -1 if _RATE.fullmatch(unit) else None


def is_memory(unit: str) -> bool:
    return unit in _MEMORY
