"""Times problems with no defences, as KernelBench does: fixed inputs, in one process.

It takes a device, a thread count and the problems' files, and prints a line of JSON for each file.
"""

import json
import runpy
import sys
from collections.abc import Callable
from statistics import fmean
from time import perf_counter_ns
from typing import Any

import torch

WARM_UPS = 6
SAMPLES = 100
_FLUSH_BYTES = 256 << 20

Call = Callable[[], object]


def by_clock(flush: Call, call: Call) -> float:
    flush()
    start = perf_counter_ns()
    call()
    return perf_counter_ns() - start


def by_events(flush: Call, call: Call) -> float:
    cuda: Any = torch.cuda
    start = cuda.Event(enable_timing=True)
    end = cuda.Event(enable_timing=True)
    flush()
    start.record()
    call()
    end.record()
    cuda.synchronize()
    return float(start.elapsed_time(end)) * 1e6


def by_profiler(flush: Call, call: Call) -> float:
    """The mean time that a call's kernels run. The flush is told from them by its name."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(SAMPLES):
            flush()
            call()
            torch.cuda.synchronize()
    kernels = [event for event in profile.key_averages() if "FillFunctor<long>" not in event.key]
    microseconds = sum(event.self_device_time_total for event in kernels)
    return float(microseconds) * 1e3 / SAMPLES


def load(path: str, device: torch.device) -> Call:
    problem = runpy.run_path(path)
    torch.manual_seed(42)
    with device:
        model = problem["Model"](*problem["get_init_inputs"]())
        inputs = problem["get_inputs"]()
    return lambda: model(*inputs)


def main(device_name: str, threads: str, *paths: str) -> None:
    device = torch.device(device_name)
    on_gpu = device.type == "cuda"
    if on_gpu:
        torch.cuda.set_device(device.index or 0)
    torch.set_num_threads(int(threads))
    torch.set_grad_enabled(False)
    scratch = torch.empty(_FLUSH_BYTES // 8, dtype=torch.int64, device=device)

    def flush() -> None:
        scratch.fill_(1)

    timer = by_events if on_gpu else by_clock
    loop_times = []
    for path in paths:
        call = load(path, device)
        samples = [timer(flush, call) for _ in range(WARM_UPS + SAMPLES)]
        loop_times.append(fmean(samples[WARM_UPS:]))
    # The profiler slows launches from its first use on, so it comes last.
    for path, loop_ns in zip(paths, loop_times, strict=True):
        profiler_ns = by_profiler(flush, load(path, device)) if on_gpu else None
        print(json.dumps({"loop_ns": loop_ns, "profiler_ns": profiler_ns}))


if __name__ == "__main__":
    main(*sys.argv[1:])
