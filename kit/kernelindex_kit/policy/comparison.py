"""Which runs may be compared, and by which number."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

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
    metric: str
    statistic: str
    unit: str
    value: float
    low: float | None = None
    high: float | None = None
    samples: int | None = None


def primary_measurement(run: BenchmarkRun) -> Primary | None:
    if timing := run.get("timing"):
        statistic = timing["primaryStatistic"]
        value = timing["latencyNs"].get(statistic)
        if not isinstance(value, int):
            return None
        low, high = timing["latencyNs"].get("confidence95") or cast(list[int], [None, None])
        return Primary("latency", statistic, "ns", value, low, high, timing.get("samples"))
    for first in run.get("measurements", []):
        return Primary(
            first["metric"], first["statistic"], first["unit"], first["value"], samples=first.get("sampleCount")
        )
    return None


def metric_key(primary: Primary | None) -> str:
    return f"{primary.metric}:{primary.statistic}:{primary.unit}" if primary else "none"


def correctness_key(workload: WorkloadSpec) -> str:
    return json_digest({"correctness": workload["correctness"]})


def comparison_key(run: BenchmarkRun, *, operation_digest: str, correctness: str) -> str:
    """`operation_digest` is the one that the workload names, and `correctness` is the workload's key."""
    digests = operation_digest, run["workloadDigest"], run["protocolDigest"], run["environmentDigest"]
    return _key(*digests, correctness, metric_key(primary_measurement(run)))


@lru_cache(maxsize=4096)
def _key(*parts: str) -> str:
    names = ("operation", "workload", "protocol", "environment", "correctness", "metric")
    return json_digest({"v": 1, **dict(zip(names, parts, strict=True))})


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
