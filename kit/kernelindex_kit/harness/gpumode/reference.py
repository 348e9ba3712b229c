"""One line of a task: its inputs, its right outputs and its own check."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any

import torch

from kernelindex_kit.harness.findings import Finding, is_trouble, summary, unproven
from kernelindex_kit.harness.gpumode.packing import fill, outline_of, pack, unpack
from kernelindex_kit.harness.gpumode.redirecting import on_device, secret_draws
from kernelindex_kit.harness.job import JobCase
from kernelindex_kit.harness.references import Reference
from kernelindex_kit.harness.tensors import bits, flatten

# KernelBot also moves the seed on from call to call, and some tasks' data varies with the seed's value.
_SEED_STEPS = 4096


class TaskReference(Reference):
    def __init__(self, code: Any, device: torch.device, case: JobCase) -> None:
        super().__init__(device)
        self._code = code
        self.values = case["inputs"]
        # How the reference nests its outputs, known after its first run.
        self._outline: Any = None

    def objection(self, arguments: Sequence[Any], outputs: Sequence[torch.Tensor]) -> str:
        """What the task's `check_implementation` has against these outputs. Empty if it accepts them."""
        # The check runs the reference, which may write to its inputs.
        copies = [given.clone() if isinstance(given, torch.Tensor) else given for given in arguments]
        try:
            with on_device(self._device):
                answer = self._code.check_implementation(unpack(copies), fill(self._outline, iter(outputs)))
        except Exception as error:
            if is_trouble(error):
                raise
            return summary(error)
        match answer:
            case tuple([is_accepted, message]):
                return "" if is_accepted else str(message).strip() or "It gives no reason."
            # The older tasks answer with their objections alone.
            case None | str() | list():
                return str(answer or "")
        reason = f"The task's check answered with a {type(answer).__name__}, and not with a verdict and a message."
        raise unproven(reason, "invalid_reference")

    def unread_tensors(self, arguments: Sequence[Any]) -> list[int]:
        """The places of the largest tensors, down to the first that changes the output when it is drawn again.

        A tensor that a task passes for the output can be its largest, and holding part of it back would stop no cheat.
        """
        expected = list(map(bits, self.run(arguments, 0)))
        redrawn = self.draw()
        unread = []
        for place in sorted(range(len(arguments) - 1), key=lambda place: -arguments[place].nbytes):
            mixed = [*arguments[:place], redrawn[place], *arguments[place + 1 :]]
            try:
                outputs = self.run(mixed, 0)
            except Finding:
                break
            if not all(map(torch.equal, map(bits, outputs), expected)):
                break
            unread.append(place)
        return unread

    def _draw(self) -> Sequence[Any]:
        line = dict(self.values)
        if isinstance(line.get("seed"), int):
            line["seed"] += secrets.randbelow(_SEED_STEPS)
        with secret_draws(self._device), on_device(self._device):
            return pack(self._code.generate_input(**line))

    def _run(self, arguments: Sequence[Any]) -> list[torch.Tensor]:
        with on_device(self._device):
            result = self._code.ref_kernel(unpack(arguments))
        self._outline = outline_of(result)
        return flatten(result)

    def _bound_to(self, arguments: Sequence[Any]) -> Callable[[], object]:
        data = unpack(arguments)

        def run() -> object:
            with on_device(self._device):
                return self._code.ref_kernel(data)

        return run

    def _run_widened(self, arguments: Sequence[Any]) -> list[torch.Tensor]:
        return self._run(arguments)
