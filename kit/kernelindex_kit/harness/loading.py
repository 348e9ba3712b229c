"""Importing source code. It goes through real files, since Triton reads a kernel's code back."""

import importlib
import json
import random
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import numpy
import torch

from kernelindex_kit.harness.job import Job
from kernelindex_kit.harness.precision import CastProblem
from kernelindex_kit.policy.casting import CAST_DTYPES
from kernelindex_kit.policy.runnable import COMPILED_LANGUAGES

WEIGHT_SEED = 42


def seed_everything(seed: int) -> None:
    random.seed(seed)
    numpy.random.seed(seed % 2**32)
    # `torch.manual_seed` takes milliseconds, to note the stack for every kind of device that is not in use.
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
        torch.cuda.manual_seed_all(seed)


def load_reference(job: Job) -> Any:
    """A KernelBench problem, or the Python of a definition."""
    text = job["reference"] if job["is_module"] else json.loads(job["reference"])["reference"]
    seed_everything(WEIGHT_SEED)
    module = _load("kernelindex_reference", {"reference.py": text}, "reference.py")
    if job["is_module"] and job["precision"]:
        return CastProblem(module, getattr(torch, CAST_DTYPES[job["precision"]]))
    return module


def load_kernel(job: Job) -> Any:
    path = job["entry"].get("path", "kernel.py")
    files = {path: job["code"]}
    solution = json.loads(job["solution"] or "{}")
    if solution:
        files = {source["path"]: source["content"] for source in solution["sources"]}
    seed_everything(WEIGHT_SEED)
    if solution and job["entry"]["language"] in COMPILED_LANGUAGES:
        # PyTorch's builder takes a second to import, which no other job should pay.
        from kernelindex_kit.harness.compiling import load_compiled

        return load_compiled(_written("kernelindex_source", files), files, solution["spec"], job["entry"]["symbol"])
    return _load("kernelindex_source", files, path)


def build_model(problem: Any, model_class: Any, device: torch.device) -> torch.nn.Module:
    """As KernelBench does: made on the CPU under its seed, moved, and left in training mode."""
    seed_everything(WEIGHT_SEED)
    arguments = [a.to(device) if isinstance(a, torch.Tensor) else a for a in problem.get_init_inputs()]
    seed_everything(WEIGHT_SEED)
    dtype = problem.cast_dtype if isinstance(problem, CastProblem) else None
    model: torch.nn.Module = model_class(*arguments).to(device=device, dtype=dtype)
    return model


def adopt_weights(model: torch.nn.Module, reference: torch.nn.Module) -> bool:
    """Copy each weight from its namesake in the reference, or else from the first spare one of the same shape.

    False if that was a guess between several, or if each side has weights that the other lacks.
    """
    own = model.state_dict()
    given = reference.state_dict()
    namesakes = {name for name in own if name in given and own[name].shape == given[name].shape}
    spare = [name for name in given if name not in namesakes]
    has_guessed = has_unmatched = False
    for name, weight in own.items():
        if name in namesakes:
            weight.copy_(given[name])
            continue
        alike = [other for other in spare if given[other].shape == weight.shape]
        if not alike:
            has_unmatched = True
            continue
        has_guessed |= len(alike) > 1
        spare.remove(alike[0])
        weight.copy_(given[alike[0]])
    return not has_guessed and not (has_unmatched and spare)


def _load(package: str, files: Mapping[str, str], entry: str) -> Any:
    put_on_path(package, files)
    return importlib.import_module(".".join([package, *PurePosixPath(entry).with_suffix("").parts]))


def put_on_path(package: str, files: Mapping[str, str]) -> None:
    folder = _written(package, files)
    # A solution's files may import each other by either a relative or a plain name.
    sys.path[:0] = [str(folder.parent), str(folder)]


def _written(package: str, files: Mapping[str, str]) -> Path:
    folder = Path(tempfile.mkdtemp(), package)
    for name, text in files.items():
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise ValueError(f"the source path {name} leaves its folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, newline="")
    return folder
