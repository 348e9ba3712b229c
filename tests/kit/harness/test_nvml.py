from types import SimpleNamespace

import pynvml
import pytest

from kernelindex_kit.harness import RunnerTrouble, nvml


@pytest.fixture
def monitor_reading(monkeypatch):
    """A monitor of a card that gives these busy percentages, or raises these errors. It repeats the last."""

    def build(*readings):
        waiting = list(readings)

        def read(handle):
            reading = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            if isinstance(reading, Exception):
                raise reading
            return SimpleNamespace(gpu=reading)

        monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
        monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", lambda uuid: uuid)
        monkeypatch.setattr(pynvml, "nvmlDeviceGetUtilizationRates", read)
        monkeypatch.setattr(nvml, "_SETTLING_SECONDS", 0.5)
        return nvml.Monitor("0")

    return build


@pytest.mark.parametrize("readings", [(0,), (100, 40, 0), (pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED),)])
def test_a_card_is_idle_once_our_own_work_has_passed_and_so_is_a_mig_slice(monitor_reading, readings):
    assert monitor_reading(*readings).require_idle() is None


@pytest.mark.parametrize(
    ("reading", "cause"),
    [(60, "keeping the GPU 60% busy"), (pynvml.NVMLError(pynvml.NVML_ERROR_GPU_IS_LOST), "cannot read the GPU")],
)
def test_a_card_that_is_busy_or_cannot_be_read_never_counts_as_idle(monitor_reading, reading, cause):
    with pytest.raises(RunnerTrouble, match=cause):
        monitor_reading(reading).require_idle()


def test_a_reading_that_the_driver_lacks_is_left_out_of_the_telemetry(monitor_reading, monkeypatch):
    def removed(handle):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_FUNCTION_NOT_FOUND)

    monkeypatch.setattr(nvml, "_TELEMETRY", {"temperature": (removed,), "clock": (lambda handle, kind: 1980, 1)})
    assert monitor_reading(0).telemetry() == {"clock": "1980"}
