"""All that differs between CUDA and the CPU."""

import torch

from kernelindex_kit.harness.devices.cpu import Cpu
from kernelindex_kit.harness.devices.cuda import Cuda
from kernelindex_kit.harness.devices.device import Device
from kernelindex_kit.records.measurement import Cache, Timer

__all__ = ["Device", "open_device"]


def open_device(name: str, threads: int, *, cache: Cache = "flushed", timer: Timer = "events") -> Device:
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return Cpu(cache) if name == "cpu" else Cuda(torch.device(name).index or 0, cache, timer)
