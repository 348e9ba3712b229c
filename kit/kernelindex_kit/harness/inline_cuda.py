"""Refusing to build a kernel's inline CUDA where there is no GPU to run it.

PyTorch's builder would raise an IndexError. Or, if it is told which cards to build for, it would give a library whose
launches fail in silence, so that an honest kernel's output is wrong.
"""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from kernelindex_kit.harness.job import Job
from kernelindex_kit.harness.task import RunnerTrouble


def refuse_inline_cuda(job: Job) -> None:
    """For the rest of this process. Code that builds only C++, or first asks whether there is a GPU, still runs."""
    # PyTorch's builder takes a second to import, which no other job should pay.
    if "cpp_extension" not in job["code"] + job["solution"]:
        return
    from torch.utils import cpp_extension

    cpp_extension.load_inline = _without_cuda(cpp_extension.load_inline)
    cpp_extension.load = _without_cuda(cpp_extension.load)


def _without_cuda(build: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(build)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        given = inspect.signature(build).bind(*args, **kwargs).arguments
        sources = given.get("sources", [])
        paths = [sources] if isinstance(sources, str) else sources
        if given.get("cuda_sources") or any(str(path).endswith(".cu") for path in paths):
            raise RunnerTrouble("Inline CUDA needs a GPU, and this job's device is the CPU.")
        return build(*args, **kwargs)

    return guarded
