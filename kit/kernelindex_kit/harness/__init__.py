"""Checks and times a kernel. Only the judge's and the candidate's own processes load PyTorch or measured code."""

from kernelindex_kit.harness.batch import Batch, measure
from kernelindex_kit.harness.machine import describe_environment
from kernelindex_kit.harness.sandbox import sandbox_problem
from kernelindex_kit.harness.task import Cancelled, Limits, Machine, RunnerTrouble, Task

__all__ = [
    "Batch",
    "Cancelled",
    "Limits",
    "Machine",
    "RunnerTrouble",
    "Task",
    "describe_environment",
    "measure",
    "sandbox_problem",
]
