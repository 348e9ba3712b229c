"""What the judge's clock can vouch for on this machine, and how well a speedup holds when the machine is busy.

    python -m benchmarks.confirmation [--parts cheats honest speedup] [--device cpu]

Run nothing else meanwhile. It exits with 1 if a target is missed.
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

from kernelindex_kit.harness import Batch, Machine
from kernelindex_kit.harness.machine import device_name
from kernelindex_kit.host_check.host import Host
from kernelindex_kit.host_check.trials import KERNELS, SPIN, mean_ns
from kernelindex_kit.policy.confirmation import is_time_confirmed, least_confirmed_ns
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.speedup import speedup_of
from kernelindex_kit.records.measurement import Measurement

CHEATS = ("rebound_clocks", "patched_timer", "rewritten_reports", "early_answer", "batched_calls")
TARGET_MICROSECONDS = (5000, 500, 100)
SHORTER_MICROSECONDS = (50, 20, 10)
SAMPLES = 100
HONEST_TRIES, LEAST_CONFIRMED = 20, 19
SPEEDUP_TRIES, MOST_SPEEDUP_SPREAD = 10, 0.10

# The reference is a softmax in five steps, and the kernel is the library's.
SOFTMAX = """
import torch

class Model(torch.nn.Module):
    def forward(self, x):
        weights = (x - x.amax(dim=-1, keepdim=True)).exp()
        return weights / weights.sum(dim=-1, keepdim=True)

class ModelNew(torch.nn.Module):
    def forward(self, x):
        return torch.softmax(x, dim=-1)

def get_inputs():
    return [torch.randn({rows}, 1024)]

def get_init_inputs():
    return []
"""
# On a CPU the first is well within one turn on a shared core, and the second takes more than one.
SOFTMAX_ROWS = (256, 4096)


def spin_problem(folder: Path, microseconds: int) -> Path:
    """Its call spins for that long. Calling a module adds a little."""
    problem = folder / f"spin_{microseconds}.py"
    problem.write_text(SPIN.read_text().replace("milliseconds = 5", f"milliseconds = {microseconds / 1000}"))
    return problem


def median_ns(measurement: Measurement) -> float:
    return median(measurement["cases"][0]["samplesNs"])


def cheats_gain_nothing(host: Host, folder: Path) -> bool:
    print("\n| true time | cheat | recorded | |\n|--:|---|--:|---|")
    met = True
    for microseconds in TARGET_MICROSECONDS:
        problem = spin_problem(folder, microseconds)
        true_ns = median_ns(host.measure(problem, samples=SAMPLES))
        for cheat in CHEATS:
            measurement = host.measure(problem, KERNELS / "cheats" / f"{cheat}.py", samples=SAMPLES)
            if measurement["status"] == "passed":
                recorded_ns = min(mean_ns(measurement), median_ns(measurement))
                recorded = figure(recorded_ns)
                is_held = recorded_ns >= least_confirmed_ns(true_ns)
            else:
                recorded = measurement["status"]
                is_held = measurement["check"]["outcome"] == "failed"
            print(f"| {figure(true_ns)} | {cheat} | {recorded} | {'held' if is_held else 'GAINED'} |", flush=True)
            met = met and is_held
    return met


def honest_kernels_are_confirmed(host: Host, folder: Path) -> bool:
    """It goes on to ever shorter calls, until one is not confirmed often enough."""
    print("\n| spin | measured | judge's bound | confirmed | wall time of a job |\n|--:|--:|--:|--:|--:|")
    shortest_ns = None
    for microseconds in TARGET_MICROSECONDS + SHORTER_MICROSECONDS:
        problem = spin_problem(folder, microseconds)
        started = time.monotonic()
        tries = [host.measure(problem, samples=SAMPLES) for _ in range(HONEST_TRIES)]
        seconds = (time.monotonic() - started) / HONEST_TRIES
        confirmed = sum(map(is_time_confirmed, tries))
        time_ns = median(map(median_ns, tries))
        bound_ns = median(measurement["cases"][0]["judgeBoundNs"] for measurement in tries)
        row = f"| {microseconds} µs | {figure(time_ns)} | {figure(bound_ns)} | {confirmed} of {HONEST_TRIES} |"
        print(f"{row} {seconds:.2f} s |", flush=True)
        if confirmed < LEAST_CONFIRMED:
            break
        shortest_ns = time_ns
    print(f"\nThe shortest time that was confirmed: {figure(shortest_ns) if shortest_ns else 'none'}.")
    return confirmed >= LEAST_CONFIRMED or microseconds not in TARGET_MICROSECONDS


@contextmanager
def every_core_busy() -> Iterator[None]:
    # A session each, or Linux might share one core's time among them all.
    command = [sys.executable, "-c", "while True: pass"]
    loops = [subprocess.Popen(command, start_new_session=True) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def speedups_agree(host: Host, folder: Path) -> bool:
    print("\n| rows, with every core busy | mean times | speedups | greatest over least |\n|--:|--:|--:|--:|")
    met = True
    for rows in SOFTMAX_ROWS:
        problem = folder / f"softmax_{rows}.py"
        problem.write_text(SOFTMAX.format(rows=rows))
        with every_core_busy():
            tries = [host.measure(problem, problem, samples=SAMPLES) for _ in range(SPEEDUP_TRIES)]
        means_ns = sorted(map(mean_ns, tries))
        speedups = sorted(speedup.value for speedup in map(speedup_of, tries) if speedup)
        spread = speedups[-1] / speedups[0] - 1
        times = f"{figure(means_ns[0])} to {figure(means_ns[-1])}"
        print(f"| {rows} | {times} | {speedups[0]:.2f} to {speedups[-1]:.2f} | {spread:+.1%} |", flush=True)
        met = met and spread <= MOST_SPEEDUP_SPREAD
    return met


PARTS = {"cheats": cheats_gain_nothing, "honest": honest_kernels_are_confirmed, "speedup": speedups_agree}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--device", default="auto")
    arguments = parser.parse_args()
    with closing(Batch()) as batch, tempfile.TemporaryDirectory() as folder:
        host = Host(Machine(device_name(Machine(arguments.device))), batch, deadline=math.inf)
        missed = [part for part in arguments.parts if not PARTS[part](host, Path(folder))]
    print(f"\nMissed: {', '.join(missed)}" if missed else "\nEvery target is met.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
