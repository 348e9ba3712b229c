"""This machine as an environment manifest, for a process that must not load PyTorch."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import gettempdir

import orjson

from kernelindex_kit.harness.nvml import has_gpu
from kernelindex_kit.harness.sandbox import child_variables, sandbox_command
from kernelindex_kit.harness.task import Machine, RunnerTrouble
from kernelindex_kit.policy.hardware import CPU_VENDOR
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment


@cache
def describe_environment(machine: Machine, *, sandboxed: bool = False) -> ExecutionEnvironment:
    """`card_of(environment["hardware"])` is the hardware class. The first call takes as long as importing PyTorch."""
    arguments = ["-m", "kernelindex_kit.harness.devices", machine.device, str(thread_count(machine))]
    environment: ExecutionEnvironment = orjson.loads(_ask_pytorch(machine, arguments, sandboxed=sandboxed))
    return environment


def gpu_uuid(machine: Machine) -> str:
    """CUDA and NVIDIA's management library number a host's cards differently, but agree on this."""
    code = "import sys, torch; print(torch.cuda.get_device_properties(sys.argv[1]).uuid)"
    device = "cuda" if machine.device == "auto" else machine.device
    return _ask_pytorch(machine, ["-c", code, device], sandboxed=False).strip()


def _ask_pytorch(machine: Machine, arguments: list[str], *, sandboxed: bool) -> str:
    """What Python prints when it is given these arguments."""
    sandbox = sandbox_command(hidden=(), gpu=machine.device != "cpu") if sandboxed else []
    variables = child_variables("/tmp" if sandboxed else gettempdir())
    command = [*sandbox, sys.executable, "-P", *arguments]
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise RunnerTrouble(f"PyTorch cannot use the device “{machine.device}”: {last_line}")
    return done.stdout


def thread_count(machine: Machine) -> int:
    """By default one core is left for the judge, who cannot confirm a short time without it."""
    return machine.threads or max(len(os.sched_getaffinity(0)) - 1, 1)


def device_name(machine: Machine) -> str:
    """Settled outside the sandbox, so that a GPU which the sandbox hides is an error and never a CPU run."""
    if machine.device.startswith("cuda") and not Path("/dev/nvidia-uvm").exists():
        # The first use of CUDA after a boot makes this node, which a sandboxed process cannot do.
        describe_environment(machine)
    if machine.device != "auto":
        return machine.device
    if has_gpu() and describe_environment(machine)["hardware"]["vendor"] != CPU_VENDOR:
        return "cuda"
    return "cpu"
