"""An NVIDIA GPU, timed as KernelBench times it: CUDA events, after a flush of the L2 cache."""

import subprocess
from functools import partial
from time import monotonic, perf_counter_ns, sleep
from typing import Any

import torch

from kernelindex_kit.harness.devices import cuda_driver
from kernelindex_kit.harness.devices.device import Call, Device, software
from kernelindex_kit.harness.task import RunnerTrouble
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment, Settings

_WAIT_JITTER_NS = 50_000
_MOST_CYCLES_PER_NS = 3
_IDLE_PERCENT = 5
_SETTLING_SECONDS = 5
_TELEMETRY = ("clocks.sm", "clocks.mem", "temperature.gpu", "power.draw", "clocks_throttle_reasons.active")


class Cuda(Device):
    def __init__(self, index: int) -> None:
        cuda: Any = torch.cuda
        cuda.set_device(index)
        # This makes the context current, which the driver's own calls need.
        cuda.synchronize()
        self.torch_device = torch.device("cuda", index)
        self._index, self._properties = index, cuda.get_device_properties(index)
        # Bound now, so that a kernel which patches torch.cuda later changes nothing here.
        start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
        self._start, self._end = (partial(event.record, cuda.current_stream()) for event in (start, end))
        self._wait_for_end, self._elapsed_ms = end.synchronize, partial(start.elapsed_time, end)
        self._wait_for_all, self._spin = torch._C._cuda_synchronize, cuda._sleep

    def environment(self) -> ExecutionEnvironment:
        card, versions = self._properties, software()
        hardware = hardware_named(card.name)
        hardware.update({"architecture": f"sm_{card.major}{card.minor}", "memoryBytes": card.total_memory, "count": 1})
        versions["cudaToolkit"] = str(torch.version.cuda)
        cudnn: Any = torch.backends.cudnn
        versions["libraries"]["cudnn"] = str(cudnn.version())
        facts = self._query("driver_version", "power.limit", "persistence_mode", "ecc.mode.current")
        settings: Settings = {}
        if "driver_version" in facts:
            versions["driver"] = facts["driver_version"]
        if "power.limit" in facts:
            settings["powerLimitWatts"] = float(facts["power.limit"])
        if "persistence_mode" in facts:
            settings["persistenceMode"] = facts["persistence_mode"] == "Enabled"
        if "ecc.mode.current" in facts:
            settings["eccEnabled"] = facts["ecc.mode.current"] == "Enabled"
        return {"hardware": hardware, "software": versions, "settings": settings}

    def allocate_shared(self, size: int) -> tuple[int, int]:
        return cuda_driver.allocate(self._index, size)

    def map_shared(self, descriptor: int, size: int) -> torch.Tensor:
        return torch.as_tensor(cuda_driver.Mapping(self._index, descriptor, size), device=self.torch_device)

    def time(self, lead_in: Call, call: Call) -> int:
        # The host launches while the flush still runs, as in KernelBench, so its first launch is off the clock.
        self.flush()
        lead_in()
        self._start()
        call()
        self._end()
        self._wait_for_end()
        # The first wait includes work that was left running on another stream. The second is a wait for nothing.
        unjoined = self._timed_wait() - self._timed_wait()
        return round(float(self._elapsed_ms()) * 1e6) + (unjoined if unjoined > _WAIT_JITTER_NS else 0)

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

    def telemetry(self) -> dict[str, str]:
        return self._query(*_TELEMETRY)

    def require_idle(self) -> None:
        # The driver averages over as much as the last second, which may hold our own work.
        deadline = monotonic() + _SETTLING_SECONDS
        while (percent := int(self._query("utilization.gpu").get("utilization.gpu", 0))) > _IDLE_PERCENT:
            if monotonic() > deadline:
                raise RunnerTrouble(f"Another program is keeping the GPU {percent}% busy.")
            sleep(0.1)

    def _timed_wait(self) -> int:
        start = perf_counter_ns()
        self._wait_for_all()
        return perf_counter_ns() - start

    def _query(self, *fields: str) -> dict[str, str]:
        """What nvidia-smi knows of these fields. It knows none of them for a MIG slice."""
        card, query = f"--id=GPU-{self._properties.uuid}", f"--query-gpu={','.join(fields)}"
        command = ["nvidia-smi", card, query, "--format=csv,noheader,nounits"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        values = [] if done.returncode else done.stdout.strip().split(", ")
        known = zip(fields, values, strict=False)
        return {field: value for field, value in known if not value.startswith(("[", "N/A"))}
