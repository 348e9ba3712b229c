"""The harness against a plain timing loop on the same kernels, and the wall time of one whole measurement.

    python -m benchmarks.harness [--kernelbench CHECKOUT]

On a GPU it exits with 1 if a GPU-bound kernel of 1 ms or more differs by over 2%, or if level 2 problem 57 takes 20 s.
"""

import argparse
import os
import re
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

from kernelindex_kit.harness import Machine, describe_environment, measure
from kernelindex_kit.harness.sandbox import KEEP_FREED_MEMORY
from kernelindex_kit.harness.subjects import module_subject
from kernelindex_kit.policy.hardware import CPU_VENDOR, card_of

EXAMPLES = Path(__file__).parents[1] / "examples"
# Each example's batch axis, and a size at which it takes over 1 ms on an H100.
GPU_SIZES = {"rmsnorm": ("tokens", 65536), "softmax": ("rows", 65536), "conv_relu": ("batch_size", 256)}
PROBLEM_57 = "KernelBench/level2/57_Conv2d_ReLU_HardSwish.py"
MOST_DIFFERENCE, MOST_SECONDS = 0.02, 20


def plain_loop(path: str) -> float:
    """KernelBench's protocol with no defences: fixed inputs, one process. The mean in nanoseconds."""
    import torch

    problem, on_gpu = runpy.run_path(path), torch.cuda.is_available()
    torch.manual_seed(42)
    torch.set_grad_enabled(False)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    with torch.device("cuda" if on_gpu else "cpu"):
        model, inputs = problem["Model"](*problem["get_init_inputs"]()), problem["get_inputs"]()
        scratch = torch.empty(1 << 25, dtype=torch.int64)

    def by_clock() -> float:
        scratch.fill_(1)
        start = time.perf_counter_ns()
        model(*inputs)
        return time.perf_counter_ns() - start

    def by_events() -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        scratch.fill_(1)
        start.record()
        model(*inputs)
        end.record()
        torch.cuda.synchronize()
        return start.elapsed_time(end) * 1e6

    return fmean([(by_events if on_gpu else by_clock)() for _ in range(106)][6:])


def compare(path: Path) -> tuple[bool, float]:
    """Prints a row. Returns whether the two agree where they have to, and the harness's wall time."""
    loop = [sys.executable, "-m", "benchmarks.harness", "--plain", str(path)]
    plain = float(subprocess.check_output(loop, env=os.environ | KEEP_FREED_MEMORY))
    start = time.monotonic()
    measurement = measure(module_subject(path).task(trusted=True))
    seconds = time.monotonic() - start
    if measurement["status"] != "passed":
        sys.exit(f"{path.name}: {measurement['check']['reason']}")
    ours, busy = fmean(measurement["cases"][0]["samplesNs"]), measurement["busyShare"]
    difference, retaken = ours / plain - 1, measurement["telemetry"]["calls taken again"]
    cells = [path.stem, f"{plain / 1e6:.3f}", f"{ours / 1e6:.3f}", f"{difference:+.1%}", f"{busy:.0%}", retaken]
    print("|", " | ".join([*cells, f"{seconds:.1f}"]), "|", flush=True)
    return plain < 1e6 or busy < 0.8 or abs(difference) <= MOST_DIFFERENCE, seconds


def main(checkout: Path | None) -> bool:
    card = card_of(describe_environment(Machine())["hardware"])
    on_gpu, met = card.vendor != CPU_VENDOR, []
    print(card.name, end="\n\n")
    print("| kernel | plain loop, ms | harness, ms | difference | busy | calls taken again | wall time, s |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for name, (axis, size) in GPU_SIZES.items():
            text, path = (EXAMPLES / f"{name}.py").read_text(), Path(folder, f"{name}.py")
            path.write_text(re.sub(rf"(?m)^{axis} = .*", f"{axis} = {size}", text) if on_gpu else text)
            met.append(compare(path)[0])
    if checkout:
        agrees, seconds = compare(checkout / PROBLEM_57)
        met += [agrees, seconds < MOST_SECONDS]
    else:
        print("\nName a KernelBench checkout to time level 2 problem 57 as well.")
    print("\nThe targets are for a GPU." if not on_gpu else "\nTargets met." if all(met) else "\nTargets missed.")
    return all(met) or not on_gpu


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernelbench", type=Path, help="a KernelBench checkout")
    parser.add_argument("--plain", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.plain:
        print(plain_loop(args.plain))
    else:
        sys.exit(not main(args.kernelbench))
