"""The harness against a plain timing loop and the profiler, and the wall time of each whole measurement.

    python -m benchmarks.harness [--kernelbench CHECKOUT]

On a GPU it exits with 1 if the harness and the loop disagree, or if KernelBench level 2 problem 57 takes 20 s.
`kernelindex-runner check` makes the same comparison for kernels from 5 µs up.
"""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

from kernelindex_kit.harness import Batch, Machine, describe_environment
from kernelindex_kit.harness.machine import device_name
from kernelindex_kit.host_check.agreement import compare, plain_times
from kernelindex_kit.host_check.host import Host
from kernelindex_kit.policy.hardware import card_of

EXAMPLES = Path(__file__).parents[1] / "examples"
# Each example's batch axis, and a size at which it takes over 1 ms on an H100.
GPU_SIZES = {"rmsnorm": ("tokens", 65536), "softmax": ("rows", 65536), "conv_relu": ("batch_size", 256)}
PROBLEM_57 = "KernelBench/level2/57_Conv2d_ReLU_HardSwish.py"
MOST_SECONDS = 20


def write_examples(host: Host, folder: Path) -> list[Path]:
    problems = []
    for name, (axis, size) in GPU_SIZES.items():
        text = (EXAMPLES / f"{name}.py").read_text()
        if host.has_gpu:
            text = re.sub(rf"(?m)^{axis} = .*", f"{axis} = {size}", text)
        problem = folder / f"{name}.py"
        problem.write_text(text)
        problems.append(problem)
    return problems


def meets_targets(host: Host, problems: list[Path]) -> bool:
    """Prints a row for each problem."""
    print("| kernel | times | wall time, s |\n|---|---|--:|")
    met = True
    for problem, plain in zip(problems, plain_times(host, problems), strict=True):
        start = time.monotonic()
        ending = compare(host, problem, plain)
        seconds = time.monotonic() - start
        print(f"| {problem.stem} | {ending.detail} | {seconds:.1f} |", flush=True)
        is_too_slow = host.has_gpu and problem.match(PROBLEM_57) and seconds >= MOST_SECONDS
        if ending.state == "failed" or is_too_slow:
            met = False
    return met


def main(checkout: Path | None) -> bool:
    machine = Machine(device_name(Machine()))
    # Without reuse, each wall time is that of a single job.
    host = Host(machine, Batch(reuse=False), deadline=time.monotonic() + 3600)
    print(card_of(describe_environment(machine)["hardware"]).name, end="\n\n")
    with tempfile.TemporaryDirectory() as folder:
        problems = write_examples(host, Path(folder))
        if checkout:
            problems.append(checkout / PROBLEM_57)
        met = meets_targets(host, problems)
    if not checkout:
        print("\nName a KernelBench checkout to time level 2 problem 57 as well.")
    if host.has_gpu:
        print("\nTargets met." if met else "\nTargets missed.")
    else:
        print("\nThe targets are for a GPU.")
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernelbench", type=Path, help="a KernelBench checkout")
    sys.exit(not main(parser.parse_args().kernelbench))
