"""The shapes and dtypes that a definition gives its arguments in one case."""

import json
from functools import cached_property
from typing import Any

import torch

from kernelindex_kit.harness.job import Job, JobCase

# No shape means a plain Python number.
Arguments = dict[str, tuple[list[int] | None, torch.dtype]]


class Signature:
    def __init__(self, job: Job, case: JobCase) -> None:
        self._definition = json.loads(job["reference"])
        self._sizes = case["sizes"]

    @cached_property
    def inputs(self) -> Arguments:
        return self._arguments("inputs")

    @cached_property
    def outputs(self) -> Arguments:
        return self._arguments("outputs")

    def destinations(self, device: torch.device) -> list[torch.Tensor]:
        """Zeroed, as SOL-ExecBench passes them: a solution may accumulate into them."""
        return [torch.zeros(shape or [], dtype=dtype, device=device) for shape, dtype in self.outputs.values()]

    def in_order(self, result: Any) -> Any:
        return [result[name] for name in self.outputs] if isinstance(result, dict) else result

    def _arguments(self, side: str) -> Arguments:
        return {
            name: (self._shape(argument.get("shape")), _dtype(argument["dtype"]))
            for name, argument in self._definition[side].items()
        }

    def _shape(self, axes: list[str | int] | None) -> list[int] | None:
        return None if axes is None else [int(self._sizes.get(str(axis), axis)) for axis in axes]


def _dtype(name: str) -> torch.dtype:
    """Both tools spell PyTorch's packed 4-bit float in a way of their own."""
    dtype: torch.dtype = getattr(torch, "float4_e2m1fn_x2" if name == "float4_e2m1" else name)
    return dtype
