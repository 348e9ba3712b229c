"""What NVIDIA's management library says of a card. It needs neither PyTorch nor a CUDA context."""

from collections.abc import Callable
from contextlib import suppress
from time import monotonic, sleep
from typing import Any

import pynvml

from kernelindex_kit.harness.task import RunnerTrouble
from kernelindex_kit.records.kinds.environment import Settings

_IDLE_PERCENT = 5
_SETTLING_SECONDS = 5
_POLL_SECONDS = 0.02
_TELEMETRY = {
    "SM clock (MHz)": (pynvml.nvmlDeviceGetClockInfo, pynvml.NVML_CLOCK_SM),
    "memory clock (MHz)": (pynvml.nvmlDeviceGetClockInfo, pynvml.NVML_CLOCK_MEM),
    "temperature (°C)": (pynvml.nvmlDeviceGetTemperature, pynvml.NVML_TEMPERATURE_GPU),
    "power draw (mW)": (pynvml.nvmlDeviceGetPowerUsage,),
    "throttle reasons (bit mask)": (pynvml.nvmlDeviceGetCurrentClocksEventReasons,),
}


def has_gpu() -> bool:
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return False
    return bool(pynvml.nvmlDeviceGetCount())


class Monitor:
    """Watches one card, or one MIG slice of a card."""

    def __init__(self, uuid: str) -> None:
        try:
            pynvml.nvmlInit()
            self._handle = _handle_of(uuid)
        except pynvml.NVMLError as error:
            raise RunnerTrouble(f"NVIDIA's management library cannot reach the GPU: {error}.") from None

    def driver_version(self) -> str:
        return str(pynvml.nvmlSystemGetDriverVersion())

    def settings(self) -> Settings:
        settings: Settings = {}
        if milliwatts := self._read(pynvml.nvmlDeviceGetEnforcedPowerLimit):
            settings["powerLimitWatts"] = milliwatts / 1000
        if (persistence := self._read(pynvml.nvmlDeviceGetPersistenceMode)) is not None:
            settings["persistenceMode"] = bool(persistence)
        if (ecc := self._read(pynvml.nvmlDeviceGetCurrentEccMode)) is not None:
            settings["eccEnabled"] = bool(ecc)
        return settings

    def telemetry(self) -> dict[str, str]:
        """No verdict rests on these, so one that the driver cannot give is left out."""
        readings = {}
        for name, (query, *arguments) in _TELEMETRY.items():
            with suppress(pynvml.NVMLError):
                readings[name] = str(query(self._handle, *arguments))
        return readings

    def computing_processes(self) -> set[int]:
        """The ids of those that have a CUDA context on the card, whether or not they are keeping it busy."""
        processes = self._read(pynvml.nvmlDeviceGetComputeRunningProcesses)
        if processes is None:
            raise RunnerTrouble("NVIDIA's management library cannot list the programs that use this GPU.")
        return {process.pid for process in processes}

    def drawing_processes(self) -> set[int]:
        return {process.pid for process in self._read(pynvml.nvmlDeviceGetGraphicsRunningProcesses) or []}

    def is_busy(self) -> bool:
        return self._busy_percent() > _IDLE_PERCENT

    def require_idle(self) -> None:
        # The driver averages over as much as the last second, which may hold our own work.
        deadline = monotonic() + _SETTLING_SECONDS
        while (percent := self._busy_percent()) > _IDLE_PERCENT:
            if monotonic() > deadline:
                raise RunnerTrouble(f"Another program is keeping the GPU {percent}% busy.")
            sleep(_POLL_SECONDS)

    def _busy_percent(self) -> int:
        """A MIG slice has no such figure. The hardware keeps other slices' work away from it."""
        rates = self._read(pynvml.nvmlDeviceGetUtilizationRates)
        return int(rates.gpu) if rates else 0

    def _read(self, query: Callable[[Any], Any]) -> Any:
        """None where this kind of card has no such reading. Any other failure is trouble, never a reading."""
        try:
            return query(self._handle)
        except (pynvml.NVMLError_NotSupported, pynvml.NVMLError_InvalidArgument):
            return None
        except pynvml.NVMLError as error:
            raise RunnerTrouble(f"NVIDIA's management library cannot read the GPU: {error}.") from None


def _handle_of(uuid: str) -> Any:
    try:
        return pynvml.nvmlDeviceGetHandleByUUID(f"GPU-{uuid}")
    except pynvml.NVMLError_NotFound:
        return pynvml.nvmlDeviceGetHandleByUUID(f"MIG-{uuid}")
