"""Holding a submission to its task's own check, which the leaderboard held it to."""

from typing import Any

import torch

from kernelindex_kit.harness.calls import Call, Candidate
from kernelindex_kit.harness.checking import Checker, Outputs
from kernelindex_kit.harness.findings import Finding, failed, unproven
from kernelindex_kit.harness.gpumode.reference import TaskReference
from kernelindex_kit.harness.tensors import tensors_in
from kernelindex_kit.harness.tolerance import Standard, is_float
from kernelindex_kit.records.measurement import Check

_OTHER_DTYPES = ("float64", "float32", "float16", "bfloat16", "int64", "int32", "int16", "int8", "uint8")
# A kernel that passed on the leaderboard's inputs can miss by this many tolerances on a rare draw.
_NEAR_MISS = 4
_LONGEST_OBJECTION = 400


class TaskChecker(Checker):
    """As on the leaderboard, a kernel may write to its inputs, and may return any dtype that the check accepts."""

    def __init__(self, reference: TaskReference, tally: Check, *, is_reference: bool) -> None:
        super().__init__(reference, {}, tally, is_reference=is_reference)
        self._task = reference
        # They have the shapes and dtypes of the reference's outputs, and take no memory.
        self._like: list[torch.Tensor] = []

    def check(self, candidate: Candidate, call: Call) -> None:
        if not self._like:
            expected = self._task.run(call.arguments, call.seed)
            self._like = [_stand_in(output, output.dtype) for output in expected]
            del expected
        outputs = candidate.outputs(call, self._in_own_dtypes(candidate.describe(call)))
        self._tally["checkedCalls"] += 1
        if objection := self._task.objection(call.arguments, outputs):
            raise self._finding(call, outputs, objection[:_LONGEST_OBJECTION])
        self._try_short_cuts(lambda other: not self._task.objection(call.arguments, other), call, outputs)

    def _in_own_dtypes(self, described: list[Any]) -> list[torch.Tensor]:
        like = list(self._like)
        for index, given in enumerate(described[: len(like)]):
            match given:
                case [_, str(dtype)] if dtype in _OTHER_DTYPES:
                    like[index] = _stand_in(like[index], getattr(torch, dtype))
        return like

    def _finding(self, call: Call, outputs: Outputs, objection: str) -> Finding:
        """Only a miss that neither chance nor another machine's rounding explains is called incorrect."""
        expected = self._task.run(call.arguments, call.seed)
        if own := self._task.objection(call.arguments, expected):
            return unproven(f"The task's check rejects its own reference's output: {own[:_LONGEST_OBJECTION]}")
        reason = f"The task's check rejects the output: {objection.rstrip('.')}."
        pairs = list(zip(outputs, expected, strict=True))
        if self._task.objection(call.arguments, [right.to(output.dtype) for output, right in pairs]):
            return failed("incorrect_dtype", f"{reason} It would reject the right values in that dtype too.")
        standard = Standard(expected, tensors_in(call.arguments), {})
        if standard.accepts([output.to(right.dtype) for output, right in pairs]):
            return unproven(f"{reason} It differs only by rounding, which depends on the libraries and the card.")
        if not self._task.objection(call.arguments, [_nearer(output, right) for output, right in pairs]):
            return unproven(f"{reason} It is within {_NEAR_MISS} times the tolerance, and may pass on other inputs.")
        return failed("incorrect_numerical", reason)


def _stand_in(output: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return output.new_empty((), dtype=dtype).expand(output.shape)


def _nearer(output: torch.Tensor, expected: torch.Tensor) -> torch.Tensor:
    """The output with its error divided by `_NEAR_MISS`."""
    if not (is_float(output) and is_float(expected)):
        return output
    wide = torch.float64 if expected.dtype == torch.float64 else torch.float32
    return torch.lerp(expected.to(wide), output.to(wide), 1 / _NEAR_MISS).to(output.dtype)
