"""An NVIDIA GPU, timed as KernelBench times it: CUDA events, after a flush of the L2 cache."""

import mmap
from functools import cached_property, partial
from typing import Any

import torch

from kernelindex_kit.harness.devices import cuda_driver
from kernelindex_kit.harness.devices.cuda_profiler import profiled_time
from kernelindex_kit.harness.devices.device import Call, Device, nothing, software
from kernelindex_kit.harness.flags import Flags
from kernelindex_kit.harness.nvml import Monitor
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.measurement import Cache, Timer

_MOST_CYCLES_PER_NS = 3
# The profiler slows the host. With this head start, the GPU seldom waits for it while the judge's clock runs.
_PROFILERS_HEAD_START_NS = 1_000_000
_LEAST_FREE_SHARE = 1 / 8


class Cuda(Device):
    # The card changes from one process to the other for each piece of an output, so the pieces are large.
    window_bytes = 256 << 20

    def __init__(self, index: int, cache: Cache, timer: Timer) -> None:
        super().__init__(cache)
        self._timer = timer
        cuda: Any = torch.cuda
        cuda.set_device(index)
        # This makes the context current, which the driver's own calls need.
        cuda.synchronize()
        self.torch_device = torch.device("cuda", index)
        self._index = index
        self._properties = cuda.get_device_properties(index)

        # Bound now, so that a kernel which patches torch.cuda later changes nothing here.
        stream = cuda.current_stream()
        start = cuda.Event(enable_timing=True)
        end = cuda.Event(enable_timing=True)
        self._stream = stream.cuda_stream
        self._return_to_stream = partial(cuda.set_stream, stream)
        self._record_start = partial(start.record, stream)
        self._record_end = partial(end.record, stream)
        self._join_all_streams = cuda_driver.StreamJoin(self._stream)
        self._elapsed_ms = partial(start.elapsed_time, end)
        self._wait_for_all = torch._C._cuda_synchronize
        self._spin = cuda._sleep

    def environment(self) -> ExecutionEnvironment:
        card = self._properties
        hardware = hardware_named(card.name)
        hardware["architecture"] = f"sm_{card.major}{card.minor}"
        hardware["memoryBytes"] = card.total_memory
        hardware["count"] = 1

        cudnn: Any = torch.backends.cudnn
        versions = software()
        versions["driver"] = self._monitor.driver_version()
        versions["cudaToolkit"] = str(torch.version.cuda)
        versions["libraries"]["cudnn"] = str(cudnn.version())
        return {"hardware": hardware, "software": versions, "settings": self._monitor.settings()}

    def allocate_shared(self, size: int) -> tuple[int, int]:
        return cuda_driver.allocate(self._index, size)

    def map_shared(self, descriptor: int, size: int) -> torch.Tensor:
        return torch.as_tensor(cuda_driver.Mapping(self._index, descriptor, size), device=self.torch_device)

    def reach_mailbox(self, memory: mmap.mmap, hosts_flags: Flags) -> tuple[torch.Tensor, Flags]:
        mapping = cuda_driver.HostMapping(memory)
        return torch.as_tensor(mapping, device=self.torch_device), cuda_driver.StreamFlags(self._stream, mapping)

    def time(self, before: Call, call: Call, after: Call) -> int:
        if self._timer == "events":
            return self._time_by_events(before, call, after)
        held_back = self._held_back(before, _PROFILERS_HEAD_START_NS)
        return profiled_time(lambda labelled_call: self._time_by_events(held_back, labelled_call, after), call)

    def time_alone(self, call: Call) -> int:
        return self.time(nothing, call, nothing)

    def busy_time(self, before: Call, call: Call, after: Call, usual_ns: int) -> int:
        """Holds the GPU back until the host has queued the whole call, so that the GPU never waits for the host."""
        return self._time_by_events(self._held_back(before, usual_ns), call, after)

    def flush(self) -> None:
        cuda_driver.reset_persisting_cache()
        super().flush()

    def synchronize(self) -> None:
        self._wait_for_all()

    def release(self) -> None:
        torch.cuda.empty_cache()

    def is_short_of_memory(self) -> bool:
        free, total = torch.cuda.mem_get_info()
        return free < _LEAST_FREE_SHARE * total

    def telemetry(self) -> dict[str, str]:
        return self._monitor.telemetry()

    def require_idle(self) -> None:
        self._monitor.require_idle()

    def _time_by_events(self, before: Call, call: Call, after: Call) -> int:
        # A kernel's module may have left another stream current, on which the late inputs would not wait for the judge.
        self._return_to_stream()
        # The host launches while the flush still runs, as in KernelBench, so its first launch is off the clock.
        self.flush()
        before()
        self._record_start()
        call()
        self._join_all_streams()
        self._record_end()
        after()
        self._wait_for_all()
        return round(float(self._elapsed_ms()) * 1e6)

    def _held_back(self, before: Call, least_ns: int) -> Call:
        def held_back() -> None:
            self._spin(_MOST_CYCLES_PER_NS * least_ns)
            before()

        return held_back

    @cached_property
    def _monitor(self) -> Monitor:
        return Monitor(str(self._properties.uuid))
