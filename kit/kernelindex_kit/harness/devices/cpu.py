"""The CPU as a hardware class of its own."""

import mmap
import os
import platform
import re
from collections.abc import Callable
from pathlib import Path
from time import perf_counter_ns, process_time_ns

import torch

from kernelindex_kit.harness.devices.device import MOST_FLUSH_BYTES, Call, Device, nothing, software
from kernelindex_kit.harness.flags import Flags
from kernelindex_kit.harness.linux import memory_file
from kernelindex_kit.policy.hardware import CPU_VENDOR
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.measurement import Cache
from kernelindex_kit.records.names import token

# PyTorch gives a thread no less work than this.
_ELEMENTS_PER_THREAD = 32_768


class Cpu(Device):
    torch_device = torch.device("cpu")
    window_bytes = 16 << 20

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache)
        self._alarm = torch.empty(_ELEMENTS_PER_THREAD * torch.get_num_threads(), dtype=torch.uint8)
        if cache_bytes := _largest_cache_bytes():
            self.flush_bytes = min(2 * cache_bytes, MOST_FLUSH_BYTES)

    def environment(self) -> ExecutionEnvironment:
        facts = dict(re.findall(r"^(.+?)\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
        # Arm processors give numbers in place of a name.
        numbers = [facts[name] for name in ("CPU implementer", "CPU part") if name in facts]
        model = facts.get("model name") or " ".join([platform.machine(), *numbers])
        return {
            "hardware": {
                "vendor": CPU_VENDOR,
                "product": " ".join(model.split()),
                "architecture": token(platform.machine()),
                "count": torch.get_num_threads(),
            },
            "software": software(),
        }

    def allocate_shared(self, size: int) -> tuple[int, int]:
        # If the candidate could shrink it, that would crash the judge.
        return memory_file(size), size

    def map_shared(self, descriptor: int, size: int) -> torch.Tensor:
        return torch.frombuffer(mmap.mmap(descriptor, size), dtype=torch.uint8)

    def reach_mailbox(self, memory: mmap.mmap, hosts_flags: Flags) -> tuple[torch.Tensor, Flags]:
        return torch.frombuffer(memory, dtype=torch.uint8), hosts_flags

    def wake(self) -> None:
        """PyTorch's threads fall asleep while the judge works, as they never do in a plain loop."""
        self._alarm.fill_(1)

    def time(self, before: Call, call: Call, after: Call) -> int:
        self.wake()
        return _time_by(perf_counter_ns, before, call, after)

    def time_alone(self, call: Call) -> int:
        self.flush()
        return self.time(nothing, call, nothing)

    def busy_time(self, before: Call, call: Call, after: Call, usual_ns: int) -> int:
        return _time_by(process_time_ns, before, call, after)

    def synchronize(self) -> None:
        """Nothing is queued."""

    def release(self) -> None:
        """Freed memory is not cached."""

    def is_short_of_memory(self) -> bool:
        """The supervisor watches the host's memory."""
        return False

    def telemetry(self) -> dict[str, str]:
        return {"load average": f"{os.getloadavg()[0]:.2f}"}

    def require_idle(self) -> None:
        """A CPU is always shared. The busy share shows when that set the time."""


def _time_by(clock: Callable[[], int], before: Call, call: Call, after: Call) -> int:
    before()
    start = clock()
    call()
    end = clock()
    after()
    return end - start


def _largest_cache_bytes() -> int:
    """0 where the system does not say."""
    files = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    kibibytes = [int(file.read_text().strip().removesuffix("K")) for file in files]
    return 1024 * max(kibibytes, default=0)
