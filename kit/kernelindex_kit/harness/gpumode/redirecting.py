"""Tasks write "cuda" and their seeds into their code. This moves them to the job's device and to secret seeds."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, Self
from unittest.mock import patch

import numpy
import torch
from torch.overrides import TorchFunctionMode

_CPU = torch.device("cpu")
_Generator = torch.Generator
_SHARED_SEEDERS = (
    "random.seed",
    "numpy.random.seed",
    "torch.manual_seed",
    "torch.random.manual_seed",
    "torch.cuda.manual_seed",
    "torch.cuda.manual_seed_all",
)


def on_device(device: torch.device) -> AbstractContextManager[Any]:
    """On a CPU, PyTorch code that asks for CUDA gets the CPU. On a GPU this does nothing."""
    return _CudaAsCpu() if device == _CPU else nullcontext()


@contextmanager
def secret_draws(device: torch.device) -> Iterator[None]:
    """Whatever seeds the code gives its generators, their numbers depend on a new secret.

    The seed itself cannot be the secret. Some tasks add it to their data, so it has to stay small, and a kernel could
    work out the answers for every small seed in advance.
    """
    salt = secrets.randbits(63)
    is_cpu = device == _CPU

    class Generator(_Generator):
        def __new__(cls, device: Any = device) -> Self:
            return super().__new__(cls, _redirected(device) if is_cpu else device)  # type: ignore[call-arg]

        def manual_seed(self, seed: int) -> Any:
            return super().manual_seed(seed ^ salt)

    new_numpy_generator = numpy.random.default_rng
    replacements: dict[str, Callable[..., Any]] = {
        "torch.Generator": Generator,
        "numpy.random.default_rng": lambda seed=0: new_numpy_generator([*numpy.ravel(seed or 0), salt]),
        # The judge has just given the shared generators a secret seed, which they keep.
        **dict.fromkeys(_SHARED_SEEDERS, lambda *_, **__: torch.default_generator),
    }
    with ExitStack() as stack:
        for name, replacement in replacements.items():
            stack.enter_context(patch(name, replacement))
        yield


class _CudaAsCpu(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is torch.Tensor.cuda:
            return args[0]
        if func is torch.Tensor.to:
            args = [_redirected(argument) for argument in args]
        if kwargs and "device" in kwargs:
            kwargs = {**kwargs, "device": _redirected(kwargs["device"])}
        return func(*args, **kwargs or {})


def _redirected(value: Any) -> Any:
    is_cuda = isinstance(value, str | torch.device) and str(value).startswith("cuda")
    return _CPU if is_cuda else value
