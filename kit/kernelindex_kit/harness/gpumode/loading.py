"""Importing a task's files and a submission, under the plain names by which they import each other."""

import importlib
from collections.abc import Callable
from typing import Any

import torch

from kernelindex_kit.harness.gpumode.redirecting import on_device
from kernelindex_kit.harness.job import Job
from kernelindex_kit.harness.loading import WEIGHT_SEED, put_on_path, seed_everything
from kernelindex_kit.importers.gpumode_task import parse_task
from kernelindex_kit.policy.kernelbot import REFERENCE_SYMBOL, SUBMISSION_SYMBOL

Kernel = Callable[[Any], Any]


def load_task(job: Job, device: torch.device) -> Any:
    """Its reference.py."""
    return _load("reference", parse_task(job["reference"])["files"], device)


def load_submission(job: Job, device: torch.device) -> Kernel:
    if job["code"] == job["reference"]:
        return redirected(getattr(load_task(job, device), REFERENCE_SYMBOL), device)
    files = {**parse_task(job["reference"])["files"], "submission.py": job["code"]}
    kernel: Kernel = getattr(_load("submission", files, device), SUBMISSION_SYMBOL)
    # Redirecting costs microseconds for each of PyTorch's operations, so code that never names CUDA is spared it.
    return redirected(kernel, device) if "cuda" in job["code"] else kernel


def redirected(kernel: Kernel, device: torch.device) -> Kernel:
    if device.type != "cpu":
        return kernel

    def call(data: Any) -> Any:
        with on_device(device):
            return kernel(data)

    return call


def _load(module: str, files: dict[str, str], device: torch.device) -> Any:
    if device.type == "cpu":
        torch.cuda.synchronize = lambda device=None: None
    put_on_path("kernelindex_task", files)
    seed_everything(WEIGHT_SEED)
    with on_device(device):
        return importlib.import_module(module)
