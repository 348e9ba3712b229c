"""What defines the inputs and the right outputs: a KernelBench problem, or one case of a definition."""

import base64
import copy
import json
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from kernelindex_kit.harness.findings import is_trouble, summary, unproven
from kernelindex_kit.harness.job import Declared, Job, JobCase
from kernelindex_kit.harness.loading import build_model, seed_everything
from kernelindex_kit.harness.precision import Tf32Convolutions, Widening, widen
from kernelindex_kit.harness.signature import Signature
from kernelindex_kit.harness.tensors import flatten
from kernelindex_kit.policy.runnable import DESTINATION_PASSING
from kernelindex_kit.records.conventions import RECORDED

_TF32_DEVICES = ("cuda",)
# A kernel could cache its work on inputs that never change. Up to this share of all input, that gains it too little.
_MOST_RECORDED_SHARE = 0.1
# FlashInfer-Bench's traces state no tolerance. This is the loosest of its defaults.
_FLASHINFER_TOLERANCE: Declared = {"max_atol": 1e-2, "max_rtol": 1e-2, "required_matched_ratio": 0.95}


@contextmanager
def blaming_the_reference() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_trouble(error):
            raise
        raise unproven(f"The reference failed with {summary(error)}", "invalid_reference") from error


class Reference(ABC):
    # Its axes and numeric constants, under its own names.
    values: Mapping[str, Any]
    # Short cuts that no check against it can rule out.
    lasting_short_cuts: Sequence[str] = ()
    # What the tool that it was written for accepts, where that can be more than the harness does.
    tools_tolerance: Declared | None = None

    def __init__(self, device: torch.device) -> None:
        self._device = device
        # The positions of the arguments that it changes, known after its first run.
        self.changes: set[int] | None = None

    def draw(self) -> list[Any]:
        """Fresh arguments from a seed that never leaves this process."""
        seed_everything(secrets.randbits(63))
        with blaming_the_reference(), self._device:
            return [a.to(self._device) if isinstance(a, torch.Tensor) else a for a in self._draw()]

    def run(self, arguments: Sequence[Any], seed: int) -> list[torch.Tensor]:
        """Leaves `arguments` as they are. `seed` is for dropout and the like."""
        tensors = {place for place, argument in enumerate(arguments) if isinstance(argument, torch.Tensor)}
        at_risk = tensors if self.changes is None else self.changes
        copies = [argument.clone() if place in at_risk else argument for place, argument in enumerate(arguments)]
        versions = {place: copies[place]._version for place in at_risk}
        seed_everything(seed)
        with blaming_the_reference():
            outputs = [output.to(self._device) for output in self._run(copies)]
        self.changes = {place for place in at_risk if copies[place]._version != versions[place]}
        # A module may return a tensor that it keeps and writes again.
        return [output.clone(memory_format=torch.contiguous_format) for output in outputs]

    def prepared_run(self, arguments: Sequence[Any]) -> Callable[[], object]:
        """One run to be timed, with all that is not the reference's own work done already."""
        changes = self.changes or set()
        copies = [argument.clone() if place in changes else argument for place, argument in enumerate(arguments)]
        return self._bound_to(copies)

    def run_in_tf32(self, arguments: Sequence[Any], seed: int) -> list[torch.Tensor] | None:
        """PyTorch's default flags let cuDNN convolve in TF32, and it does so or not by shape and memory layout.

        These are the outputs if it always does. None where it never can.
        """
        if self._device.type not in _TF32_DEVICES:
            return None
        with Tf32Convolutions():
            return self.run(arguments, seed)

    def run_in_fp64(self, arguments: Sequence[Any], seed: int) -> list[torch.Tensor] | None:
        """None where the code cannot run that way."""
        default = torch.get_default_dtype()
        torch.set_default_dtype(torch.float64)
        seed_everything(seed)
        try:
            widened = [a.to(widen(a.dtype), copy=True) if isinstance(a, torch.Tensor) else a for a in arguments]
            with Widening():
                return [output.to(self._device) for output in self._run_widened(widened)]
        except Exception as error:
            if is_trouble(error):
                raise
            return None
        finally:
            torch.set_default_dtype(default)

    def restart(self) -> None:  # noqa: B027
        """The candidate has been built anew. Only a reference that keeps state cares."""

    def follow(self, arguments: Sequence[Any], seed: int) -> None:  # noqa: B027
        """The candidate has been called with these. Only a reference that keeps state cares."""

    def _bound_to(self, arguments: Sequence[Any]) -> Callable[[], object]:
        return partial(self._run, arguments)

    @abstractmethod
    def _draw(self) -> Sequence[Any]: ...

    @abstractmethod
    def _run(self, arguments: Sequence[Any]) -> list[torch.Tensor]: ...

    @abstractmethod
    def _run_widened(self, arguments: Sequence[Any]) -> list[torch.Tensor]: ...


class ModuleReference(Reference):
    def __init__(self, problem: Any, device: torch.device, *, training: bool = True) -> None:
        super().__init__(device)
        self._problem = problem
        self.values = vars(problem)
        with blaming_the_reference():
            self._model = build_model(problem, problem.Model, device)
        if not training:
            self._model.eval()

    def _draw(self) -> Sequence[Any]:
        return list(self._problem.get_inputs())

    def _run(self, arguments: Sequence[Any]) -> list[torch.Tensor]:
        return flatten(self._model(*arguments))

    def _bound_to(self, arguments: Sequence[Any]) -> Callable[[], object]:
        return partial(self._model, *arguments)

    def _run_widened(self, arguments: Sequence[Any]) -> list[torch.Tensor]:
        return flatten(copy.deepcopy(self._model).double()(*arguments))


class StatefulReference(ModuleReference):
    """A module that keeps state between calls. Every run starts from the state that the candidate's last call met."""

    def __init__(self, problem: Any, device: torch.device) -> None:
        super().__init__(problem, device)
        self._as_built = self._model
        self.restart()

    def restart(self) -> None:
        with blaming_the_reference():
            self._model = copy.deepcopy(self._as_built)
        self._last_call: tuple[Sequence[Any], int] | None = None

    def follow(self, arguments: Sequence[Any], seed: int) -> None:
        """It stays one call behind, since the latest may yet be checked."""
        if self._last_call:
            last_arguments, last_seed = self._last_call
            seed_everything(last_seed)
            with blaming_the_reference():
                self._model(*last_arguments)
        self._last_call = (arguments, seed)

    def _run(self, arguments: Sequence[Any]) -> list[torch.Tensor]:
        return flatten(copy.deepcopy(self._model)(*arguments))

    def _bound_to(self, arguments: Sequence[Any]) -> Callable[[], object]:
        return partial(copy.deepcopy(self._model), *arguments)


class DefinitionReference(Reference):
    def __init__(self, code: Any, device: torch.device, job: Job, case: JobCase) -> None:
        super().__init__(device)
        self._code = code
        self._case = case
        self._signature = Signature(job, case)
        self._generator = json.loads(job["reference"]).get("custom_inputs_entrypoint")
        self._casts = job["entry"].get("interface") == DESTINATION_PASSING
        scalars = {name: given["value"] for name, given in case["inputs"].items() if "value" in given}
        self._known = {**case["sizes"], **scalars}
        self.values = {**case["tolerance"], **self._known}
        self.tools_tolerance = case["tolerance"] or _FLASHINFER_TOLERANCE
        with blaming_the_reference():
            self._recorded = {
                name: _recorded(given["base64"], *self._signature.inputs[name]).to(device)
                for name, given in case["inputs"].items()
                if given["type"] == RECORDED
            }
        if self._recorded and (share := self._recorded_share()) > _MOST_RECORDED_SHARE:
            self.lasting_short_cuts = [f"work cached from the recorded inputs ({share:.0%} of all input never changes)"]

    def _recorded_share(self) -> float:
        sizes = {
            name: torch.Size(shape or []).numel() * dtype.itemsize
            for name, (shape, dtype) in self._signature.inputs.items()
            if shape is not None or name in self._recorded
        }
        return sum(sizes[name] for name in self._recorded) / max(sum(sizes.values()), 1)

    def _draw(self) -> Sequence[Any]:
        kinds = {name: given["type"] for name, given in self._case["inputs"].items()}
        arguments = {}
        if "custom" in kinds.values():
            arguments = getattr(self._code, self._generator)(dict(self._known), self._device)
        for name, (shape, dtype) in self._signature.inputs.items():
            if kinds.get(name) == "scalar":
                arguments[name] = self._known[name]
            elif name in self._recorded:
                arguments[name] = self._recorded[name].item() if shape is None else self._recorded[name].clone()
            elif kinds.get(name) != "custom":
                arguments[name] = _random(name, [], dtype).item() if shape is None else _random(name, shape, dtype)
        return [arguments[name] for name in self._signature.inputs]

    def _run(self, arguments: Sequence[Any]) -> list[torch.Tensor]:
        outputs = self._run_widened(arguments)
        if not self._casts:
            return outputs
        return [output.to(dtype) for output, (_, dtype) in zip(outputs, self._signature.outputs.values(), strict=True)]

    def _run_widened(self, arguments: Sequence[Any]) -> list[torch.Tensor]:
        return flatten(self._signature.in_order(self._code.run(*arguments)))

    def _bound_to(self, arguments: Sequence[Any]) -> Callable[[], object]:
        return partial(self._code.run, *arguments)


def _recorded(text: str, shape: list[int] | None, dtype: torch.dtype) -> torch.Tensor:
    data = bytearray(base64.b64decode(text))
    # PyTorch refuses an empty buffer.
    elements = torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
    return elements.reshape(shape or [])


def _random(name: str, shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    """Standard normal values, but for the names under which a reference would overflow on those or make no sense."""
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    if "float4" in str(dtype):
        return torch.randint(256, shape, dtype=torch.uint8).view(dtype)
    if not dtype.is_floating_point:
        return torch.randint(max(torch.iinfo(dtype).min, -1024), min(torch.iinfo(dtype).max, 1024), shape, dtype=dtype)
    values = torch.randn(shape)
    if dtype.itemsize == 1:
        values.clamp_(-2, 2)
    elif re.search(r"(^|_)(r?std|var|variance)\d*$", name):
        values.abs_().add_(0.1)
    elif re.fullmatch(r"probs|(attn|attention|routing)_weights", name):
        values = values.softmax(-1)
    elif len(shape) > 1 and re.search(r"(^|_)(weight|proj)s?\d*$", name):
        values /= shape[-1] ** 0.5
    return values.to(dtype)
