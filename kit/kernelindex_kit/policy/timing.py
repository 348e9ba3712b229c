"""The ways in which the harness can time a call, and their names in a protocol."""

from typing import NamedTuple

from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.measurement import Cache, Timer

HARNESS_FAMILY = "kernelindex_harness"
_CPU_CLOCK = "wall_clock"
_GPU_CLOCKS: dict[Timer, str] = {"events": "cuda_events", "profiler": "cupti"}
_WARM = "_warm_cache"
_COLD = "_cold_cache"


class Timing(NamedTuple):
    cache: Cache = "flushed"
    # A CPU has only the wall clock, and this is then always "events".
    timer: Timer = "events"

    def in_words(self, *, on_cpu: bool) -> str:
        clock = "CUPTI" if self.timer == "profiler" else "CUDA events"
        return f"{'the wall clock' if on_cpu else clock} and a {self.cache} cache"


def timer_name(timing: Timing, *, on_cpu: bool) -> str:
    """For the harness's own protocol, where a name without a suffix means a flushed cache."""
    clock = _CPU_CLOCK if on_cpu else _GPU_CLOCKS[timing.timer]
    return clock + _WARM if timing.cache == "warm" else clock


def timer_named(name: str, *, on_cpu: bool) -> Timer | None:
    """None for a clock that the harness does not use on that kind of device."""
    clock = name.removesuffix(_WARM).removesuffix(_COLD)
    if on_cpu:
        return "events" if clock in (_CPU_CLOCK, "host_clock") else None
    return next((timer for timer, own_name in _GPU_CLOCKS.items() if clock == own_name), None)


def cache_named(name: str) -> Cache | None:
    """None where the timer's name does not say."""
    if name.endswith(_WARM):
        return "warm"
    return "flushed" if name.endswith(_COLD) else None


def family_of(protocol: BenchmarkProtocol) -> str:
    return protocol["comparability"]["family"] if "comparability" in protocol else ""
