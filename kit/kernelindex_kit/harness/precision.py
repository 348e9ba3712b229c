"""Running a reference's code in another precision than it was written for."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_NARROW_FLOATS = (torch.float16, torch.bfloat16, torch.float32)
_NARROWING = (torch.Tensor.half, torch.Tensor.bfloat16, torch.Tensor.float)
_CONVOLUTIONS = [getattr(torch, f"conv{kind}{rank}d") for kind in ("", "_transpose") for rank in (1, 2, 3)]
# TF32 keeps 10 of fp32's 23 bits of mantissa.
_TF32_STEP = 1 << 13


class CastProblem:
    """A problem as KernelBench's scripts cast it: every tensor among its inputs, even one of integers or booleans."""

    def __init__(self, problem: ModuleType, dtype: torch.dtype) -> None:
        vars(self).update(vars(problem))
        self.cast_dtype = dtype
        self.get_inputs = lambda: self._cast(problem.get_inputs())
        self.get_init_inputs = lambda: self._cast(problem.get_init_inputs())

    def _cast(self, arguments: Sequence[Any]) -> list[Any]:
        return [given.to(self.cast_dtype) if isinstance(given, torch.Tensor) else given for given in arguments]


def widen(value: Any) -> Any:
    return torch.float64 if isinstance(value, torch.dtype) and value in _NARROW_FLOATS else value


class Widening(TorchFunctionMode):
    """Turns the code's own casts to a narrower float into casts to fp64."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func in _NARROWING:
            return args[0].double()
        return func(*map(widen, args), **{name: widen(value) for name, value in (kwargs or {}).items()})


class Tf32Convolutions(TorchFunctionMode):
    """Rounds the input and the weight of each fp32 convolution to TF32."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func in _CONVOLUTIONS:
            args = [*map(_as_tf32, args[:2]), *args[2:]]
        return func(*args, **kwargs or {})


def _as_tf32(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.dtype != torch.float32:
        return tensor
    return (tensor.view(torch.int32) + _TF32_STEP // 2).bitwise_and_(-_TF32_STEP).view(torch.float32)
