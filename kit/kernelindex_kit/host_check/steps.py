"""The steps of the check, with the riskiest first."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from kernelindex_kit.harness import RunnerTrouble, describe_environment, sandbox_problem
from kernelindex_kit.host_check.agreement import PlainTime, compare, plain_times
from kernelindex_kit.host_check.ending import Ending, passed_if
from kernelindex_kit.host_check.host import Host
from kernelindex_kit.host_check.trials import KERNELS, SPIN, TRIALS, describe

# On an H100, doubling this many floats takes from about 5 µs to over 1 ms.
_GPU_SIZES = (1 << 17, 1 << 21, 1 << 23, 1 << 25, 1 << 29)
_CPU_SIZES = (1 << 21,)
SANDBOX_STEP = "sandbox"


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    run: Callable[[], Ending]
    # Later steps rest on what it finds, so a check that resumes takes it again.
    repeated: bool = False


def steps_for(host: Host, scratch: Path) -> Iterator[Step]:
    yield Step(SANDBOX_STEP, partial(_try_sandbox, host), repeated=True)
    yield Step("shared buffers", partial(_try_shared_buffers, host))
    yield from _agreement_steps(host, scratch)
    for trial in TRIALS:
        if host.has_gpu or not trial.needs_gpu:
            yield Step(trial.name, partial(trial.run, host))


def _try_sandbox(host: Host) -> Ending:
    """If it fails, the later steps run outside the sandbox."""
    host.sandbox = False
    if problem := sandbox_problem():
        return Ending("failed", problem)
    try:
        describe_environment(host.machine, sandboxed=True)
    except RunnerTrouble as trouble:
        return Ending("failed", f"In the sandbox, {trouble}")
    host.sandbox = True
    return Ending("passed", "PyTorch can use the device from inside bubblewrap.")


def _try_shared_buffers(host: Host) -> Ending:
    """A whole measurement: inputs reach the candidate, and its outputs reach the judge, through shared memory."""
    measurement = host.measure(SPIN, samples=10)
    return passed_if(measurement["status"] == "passed", describe(measurement))


def _agreement_steps(host: Host, scratch: Path) -> Iterator[Step]:
    text = (KERNELS / "double.py").read_text()
    problems = {}
    for size in _GPU_SIZES if host.has_gpu else _CPU_SIZES:
        problems[size] = scratch / f"double_{size}.py"
        problems[size].write_text(re.sub(r"(?m)^size = .*", f"size = {size}", text))

    @cache
    def plain_time_by_size() -> dict[int, PlainTime]:
        return dict(zip(problems, plain_times(host, list(problems.values())), strict=True))

    def compare_at(size: int) -> Ending:
        return compare(host, problems[size], plain_time_by_size()[size])

    for size in problems:
        yield Step(f"agreement on {size:,} floats", partial(compare_at, size))
