"""The order of a timed call's steps on a GPU, without one: PyTorch's CUDA functions only note that they were called."""

from types import SimpleNamespace

import pytest
import torch

from kernelindex_kit.harness.devices import Cuda, Device, cuda_driver


@pytest.fixture
def steps():
    return []


@pytest.fixture
def device(steps, monkeypatch):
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
    monkeypatch.setattr(torch._C, "_cuda_synchronize", noting("wait"), raising=False)
    monkeypatch.setattr(cuda_driver, "StreamJoin", lambda stream: noting("join"))
    monkeypatch.setattr(cuda_driver, "reset_persisting_cache", noting("reset L2"))
    monkeypatch.setattr(Device, "flush", noting("flush"))
    return Cuda(0)


def test_only_the_call_and_the_wait_for_its_streams_lie_between_the_events(device, steps, monkeypatch):
    # As a kernel might, once the harness has started.
    monkeypatch.setattr(torch._C, "_cuda_synchronize", lambda: None)
    assert device.time(lambda: steps.append("late inputs"), lambda: steps.append("call")) == 20_000
    assert steps == ["reset L2", "flush", "late inputs", "start", "call", "join", "end", "wait"]


def test_the_card_is_held_back_off_the_clock_for_longer_than_a_usual_call(device, steps):
    device.busy_time(lambda: steps.append("late inputs"), lambda: steps.append("call"), usual_ns=1000)
    assert steps[2:5] == ["hold for 3000 cycles", "late inputs", "start"]
