"""The order of a timed call's steps on a GPU, without one: PyTorch's CUDA functions only note that they were called."""

from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import torch
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity

from kernelindex_kit.harness import RunnerTrouble
from kernelindex_kit.harness.devices import Cuda, Device, cuda_driver, cuda_profiler

LABELS = ("kernelindex_timed_call", "## Call CompiledFxGraph ##")


@pytest.fixture
def steps():
    return []


@pytest.fixture(autouse=True)
def _note_the_steps(steps, monkeypatch):
    names = iter(["start", "end"])

    def event(enable_timing):
        name = next(names)
        return SimpleNamespace(record=lambda stream: steps.append(name), elapsed_time=lambda end: 0.02)

    def noting(name):
        return lambda *arguments: steps.append(name)

    monkeypatch.setattr(torch.cuda, "Event", event)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: SimpleNamespace(cuda_stream=0))
    monkeypatch.setattr(torch.cuda, "_sleep", lambda cycles: steps.append(f"hold for {cycles} cycles"))
    for name in ("set_device", "synchronize", "get_device_properties"):
        monkeypatch.setattr(torch.cuda, name, lambda *arguments: None)
    monkeypatch.setattr(torch.cuda, "set_stream", noting("own stream"))
    monkeypatch.setattr(torch._C, "_cuda_synchronize", noting("wait"), raising=False)
    monkeypatch.setattr(cuda_driver, "StreamJoin", lambda stream: noting("join"))
    monkeypatch.setattr(cuda_driver, "reset_persisting_cache", noting("reset L2"))
    monkeypatch.setattr(Device, "_scratch", SimpleNamespace(fill_=noting("flush")))


@pytest.fixture
def call(steps):
    """A call, and the two sides of the handshake around it."""
    return [lambda name=name: steps.append(name) for name in ("begin", "call", "testify")]


def test_only_the_call_and_the_wait_for_its_streams_lie_between_the_events(call, steps, monkeypatch):
    device = Cuda(0, "flushed", "events")
    # As a kernel might, once the harness has started.
    monkeypatch.setattr(torch._C, "_cuda_synchronize", lambda: None)
    assert device.time(*call) == 20_000
    assert steps == ["own stream", "reset L2", "flush", "begin", "start", "call", "join", "end", "testify", "wait"]


def test_a_warm_cache_is_not_flushed(call, steps):
    Cuda(0, "warm", "events").time(*call)
    assert "flush" not in steps


def test_the_card_is_held_back_off_the_clock_for_longer_than_a_usual_call(call, steps):
    Cuda(0, "flushed", "events").busy_time(*call, usual_ns=1000)
    assert steps[3:6] == ["hold for 3000 cycles", "begin", "start"]


def profiler_recording(monkeypatch, *events):
    recorded = [
        SimpleNamespace(
            name=name,
            device_type=kind,
            is_user_annotation=name in LABELS,
            time_range=SimpleNamespace(start=start, end=end),
        )
        for name, kind, start, end in events
    ]
    recording = SimpleNamespace(events=lambda: recorded)
    monkeypatch.setattr(cuda_profiler, "supported_activities", lambda: {ProfilerActivity.CUDA})
    monkeypatch.setattr(cuda_profiler, "profile", lambda activities: nullcontext(recording))


def test_the_profilers_time_spans_the_calls_own_work_on_every_stream(call, monkeypatch):
    profiler_recording(
        monkeypatch,
        ("the flush", DeviceType.CUDA, 0, 90),
        ("kernelindex_timed_call", DeviceType.CPU, 10, 300),
        ("kernelindex_timed_call", DeviceType.CUDA, 100, 112),
        ("kernelindex_timed_call", DeviceType.CUDA, 105, 130.5),
        ("the probe", DeviceType.CUDA, 140, 143),
    )
    assert Cuda(0, "flushed", "profiler").time(*call) == 30_500


def test_the_profilers_time_includes_work_under_the_kernels_own_labels(call, monkeypatch):
    profiler_recording(
        monkeypatch,
        ("kernelindex_timed_call", DeviceType.CUDA, 100, 102),
        ("## Call CompiledFxGraph ##", DeviceType.CUDA, 103, 150),
        ("the probe", DeviceType.CUDA, 160, 163),
    )
    assert Cuda(0, "flushed", "profiler").time(*call) == 50_000


def test_a_profiler_that_sees_nothing_is_the_machines_trouble(call, monkeypatch):
    profiler_recording(monkeypatch, ("kernelindex_timed_call", DeviceType.CPU, 10, 300))
    with pytest.raises(RunnerTrouble, match="CUPTI recorded nothing"):
        Cuda(0, "flushed", "profiler").time(*call)
