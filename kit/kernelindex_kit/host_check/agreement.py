"""Whether the harness gives the times that a plain timing loop and the profiler give."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kernelindex_kit.harness import RunnerTrouble
from kernelindex_kit.harness.machine import thread_count
from kernelindex_kit.harness.sandbox import KEEP_FREED_MEMORY
from kernelindex_kit.host_check.ending import Ending, passed_if
from kernelindex_kit.host_check.host import Host
from kernelindex_kit.host_check.trials import describe, mean_ns
from kernelindex_kit.policy.figures import figure

# The harness agrees when it is within the larger of these.
MOST_SHARE = 0.02
MOST_NS = 2_000
_SAMPLES = 100


@dataclass(frozen=True, slots=True)
class PlainTime:
    # By CUDA events, or on a CPU by the wall clock.
    loop_ns: float
    profiler_ns: float | None


def plain_times(host: Host, problems: Sequence[Path]) -> list[PlainTime]:
    """They are taken in a process of their own, since this one must not load PyTorch."""
    command = [sys.executable, "-m", "kernelindex_kit.host_check.plain_loop"]
    command += [host.machine.device, str(thread_count(host.machine)), *map(str, problems)]
    variables = os.environ | KEEP_FREED_MEMORY
    done = subprocess.run(
        command, env=variables, capture_output=True, text=True, timeout=host.seconds_left(), check=False
    )
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise RunnerTrouble(f"The plain timing loop failed: {last_line}")
    return [PlainTime(**json.loads(line)) for line in done.stdout.splitlines()]


def compare(host: Host, problem: Path, plain: PlainTime) -> Ending:
    """A CPU's times are too noisy to be held to the target."""
    measurement = host.measure(problem, samples=_SAMPLES)
    if measurement["status"] != "passed":
        return Ending("failed", describe(measurement))
    harness_ns = mean_ns(measurement)
    difference_ns = harness_ns - plain.loop_ns
    detail = f"Harness {figure(harness_ns)}, plain loop {figure(plain.loop_ns)} ({difference_ns / plain.loop_ns:+.1%})"
    if plain.profiler_ns is None:
        return Ending("measured", f"{detail}.")
    agrees = abs(difference_ns) <= max(MOST_SHARE * plain.loop_ns, MOST_NS)
    return passed_if(agrees, f"{detail}, profiler {figure(plain.profiler_ns)}.")
