"""Tools that changed their timer, and whose files do not say which one ran.

Each timer gets a protocol of its own, so that times taken in different ways are never compared.
"""

import datetime
from dataclasses import dataclass
from functools import lru_cache

from kernelindex_kit.importers.reading import Options
from kernelindex_kit.policy.trace_timing import FLASHINFER_CUPTI_SINCE, SOL_CUPTI_SINCE
from kernelindex_kit.records import names
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.manifest import PROTOCOL, Manifest

UNKNOWN = "unknown"
UNKNOWN_TIMER_REMARK = (
    "The file does not say which timer took its times, so its runs are compared only with those measured with them."
    " To compare them with others, name the timer (Timer on the form, or --timer) when you first publish them."
)
# Each timer's name in a protocol, and in its title.
_SPELLINGS = {
    "cuda-events": ("cuda_events_cold_cache", "CUDA events, cold cache"),
    "cupti": ("cupti", "CUPTI"),
    "do-bench": ("triton_do_bench", "Triton do_bench"),
    "host-time": ("host_clock", "host clock"),
    UNKNOWN: ("unknown", "timer not known"),
}


@dataclass(frozen=True, slots=True)
class TimerHistory:
    """A tool had only its `first` timer until the day that it `changed`.

    A measurement from after that day may be by any of its timers, since older copies of the tool are still in use.
    """

    tool: str
    first: str
    changed: datetime.date
    later: tuple[str, ...]

    def is_ambiguous_on(self, day: datetime.date | None) -> bool:
        return day is None or day >= self.changed

    def protocol(self, base: Manifest[BenchmarkProtocol], options: Options, batch: str) -> Manifest[BenchmarkProtocol]:
        """The protocol for the timer that the user named. `base` is that of the first timer.

        `batch` names the runs that were measured together. With no timer named, they are compared only with each other.
        """
        timer = options.timer or UNKNOWN
        if timer == self.first:
            return base
        if timer == UNKNOWN:
            return _with_timer(base.text, base.digest, timer, batch)
        if timer in self.later:
            return _with_timer(base.text, base.digest, timer, batch="")
        choices = ", ".join((self.first, *self.later))
        raise RecordError(f"is given the timer {timer}, which {self.tool} lacks: choose {choices}")


# The date is that of KernelBench's commit 737c1eb.
KERNELBENCH_TIMERS = TimerHistory(
    "KernelBench", "cuda-events-warm", datetime.date(2025, 12, 15), ("cuda-events", "do-bench", "host-time")
)
FLASHINFER_TIMERS = TimerHistory("FlashInfer-Bench", "cuda-events", FLASHINFER_CUPTI_SINCE, ("cupti",))
SOL_TIMERS = TimerHistory("SOL-ExecBench", "cuda-events", SOL_CUPTI_SINCE, ("cupti",))


def has_unknown_timer(protocol: Manifest[BenchmarkProtocol]) -> bool:
    _, label = _SPELLINGS[UNKNOWN]
    return protocol.title.endswith(f"({label})")


@lru_cache(maxsize=64)
def _with_timer(base_text: str, base_digest: str, timer: str, batch: str) -> Manifest[BenchmarkProtocol]:
    """It takes the base protocol as text, which can be a cache's key, and which gives a copy that is safe to change."""
    base = Manifest.stored(base_text, base_digest)
    spec = base.spec
    name, label = _SPELLINGS[timer]
    spec["measurement"]["timer"] = name
    if batch:
        notes = spec["comparability"].get("notes", "")
        apart = f"The timer is not known, so it is compared only with the runs of {batch[-300:]}."
        spec["comparability"]["notes"] = f"{notes} {apart}".strip()
    return PROTOCOL.build(names.titled(f"{base.title} ({label})"), spec)
