"""Tools that changed their timer, and whose files do not say which one ran. Unlike timers never share a protocol."""

import datetime
from dataclasses import dataclass
from functools import lru_cache

from kernelindex_kit.importers.reading import Options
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
class Timers:
    """A tool had only its `first` timer until the day that it `changed`. Copies with that timer are still in use."""

    tool: str
    first: str
    changed: datetime.date
    later: tuple[str, ...]

    def is_open(self, day: datetime.date | None) -> bool:
        """Whether a measurement of that day could be by more than one timer."""
        return day is None or day >= self.changed

    def protocol(self, plain: Manifest[BenchmarkProtocol], options: Options, batch: str) -> Manifest[BenchmarkProtocol]:
        """`plain` is the first timer's protocol. `batch` names the runs that were measured together."""
        timer = options.timer or UNKNOWN
        if timer == self.first:
            return plain
        if timer not in (*self.later, UNKNOWN):
            choices = ", ".join((self.first, *self.later))
            raise RecordError(f"is given the timer {timer}, which {self.tool} lacks: choose {choices}")
        return _timed_by(plain.text, plain.digest, timer, batch if timer == UNKNOWN else "")


# The commits are 737c1eb, 0cd5b6e1 and 8d2237d.
KERNELBENCH_TIMERS = Timers(
    "KernelBench", "cuda-events-warm", datetime.date(2025, 12, 15), ("cuda-events", "do-bench", "host-time")
)
FLASHINFER_TIMERS = Timers("FlashInfer-Bench", "cuda-events", datetime.date(2026, 2, 24), ("cupti",))
SOL_TIMERS = Timers("SOL-ExecBench", "cuda-events", datetime.date(2026, 4, 15), ("cupti",))


def has_unknown_timer(protocol: Manifest[BenchmarkProtocol]) -> bool:
    return protocol.title.endswith(f"({_SPELLINGS[UNKNOWN][1]})")


@lru_cache(maxsize=64)
def _timed_by(text: str, digest: str, timer: str, batch: str) -> Manifest[BenchmarkProtocol]:
    plain = Manifest.stored(text, digest)
    spec = plain.spec
    spec["measurement"]["timer"], label = _SPELLINGS[timer]
    if batch:
        apart = f"The timer is not known, so it is compared only with the runs of {batch[-300:]}."
        spec["comparability"]["notes"] = f"{spec['comparability'].get('notes', '')} {apart}".strip()
    return PROTOCOL.build(names.titled(f"{plain.title} ({label})"), spec)
