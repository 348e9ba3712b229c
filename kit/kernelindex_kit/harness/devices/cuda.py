"""An NVIDIA GPU, timed as KernelBench times it: CUDA events, after a flush of the L2 cache."""

from functools import cached_property, partial
from typing import Any

import torch

from kernelindex_kit.harness.devices import cuda_driver
from kernelindex_kit.harness.devices.device import Call, Device, software
from kernelindex_kit.harness.nvml import Monitor
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment

_MOST_CYCLES_PER_NS = 3
_LEAST_FREE_SHARE = 1 / 8


class Cuda(Device):
    # The card changes from one process to the other for each piece of an output, so the pieces are large.
    window_bytes = 256 << 20

    def __init__(self, index: int) -> None:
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
        self._record_start = partial(start.record, stream)
        self._record_end = partial(end.record, stream)
        self._join_all_streams = cuda_driver.StreamJoin(stream.cuda_stream)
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

    def time(self, lead_in: Call, call: Call) -> int:
        # The host launches while the flush still runs, as in KernelBench, so its first launch is off the clock.
        self.flush()
        lead_in()
        self._record_start()
        call()
        self._join_all_streams()
        self._record_end()
        self._wait_for_all()
        return round(float(self._elapsed_ms()) * 1e6)

    def busy_time(self, lead_in: Call, call: Call, usual_ns: int) -> int:
        """Holds the GPU back until the host has queued the whole call, so that the GPU never waits for the host."""

        def held_back() -> None:
            self._spin(_MOST_CYCLES_PER_NS * usual_ns)
            lead_in()

        return self.time(held_back, call)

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

    @cached_property
    def _monitor(self) -> Monitor:
        return Monitor(str(self._properties.uuid))
