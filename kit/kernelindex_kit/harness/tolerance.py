"""How far one tensor is from another, and how far it may be."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch

from kernelindex_kit.harness.job import Declared
from kernelindex_kit.harness.tensors import bits

PIECE = 1 << 22
_BY_ITEM_SIZE = {8: 1e-8, 4: 1e-4, 2: 1e-2}
# How many times the reference's own error is allowed, where that is more.
_OWN_ERROR_MULTIPLE = 4


@dataclass(frozen=True, slots=True)
class Error:
    """An element's relative error is its difference over its expected size plus the output's root mean square."""

    absolute: float = 0
    largest: float = 0
    typical: float = 0
    within_declared: bool = True


def is_float(tensor: torch.Tensor) -> bool:
    """Packed 4-bit floats have no arithmetic, and so count as integers."""
    return tensor.is_floating_point() and "float4" not in str(tensor.dtype)


def root_mean_square(tensor: torch.Tensor) -> float:
    return math.sqrt(sum(float(_sizes(piece).square().sum()) for piece in pieces(tensor)) / max(tensor.numel(), 1))


def error_of(actual: torch.Tensor, expected: torch.Tensor, declared: Declared) -> Error:
    """For floats. An infinity or a NaN has no error where both have it, and an infinite one anywhere else."""
    if actual.dtype == expected.dtype and torch.equal(bits(actual), bits(expected)):
        return Error()
    count = max(expected.numel(), 1)
    scale = root_mean_square(expected)
    absolute = largest = squares = 0.0
    matched = 0
    for got, wanted in zip(pieces(actual), pieces(expected), strict=True):
        sizes = _sizes(wanted)
        got = got.double()
        wanted = wanted.double()
        same = (got == wanted) | (got.isnan() & wanted.isnan())
        difference = (got - wanted).abs_().nan_to_num_(math.inf, math.inf).masked_fill_(same, 0)
        relative = (difference / (sizes + scale)).masked_fill_(same, 0)
        absolute = max(absolute, float(difference.max()))
        largest = max(largest, float(relative.max()))
        squares += float(relative.square().sum())
        if declared:
            room = declared.get("max_atol", 1e-2) + declared.get("max_rtol", 1e-2) * sizes
            matched += int((difference <= room).sum())
    cap = declared.get("max_error_cap")
    enough = matched >= count * declared.get("required_matched_ratio", 0.99) and (cap is None or absolute <= cap)
    return Error(absolute, largest, math.sqrt(squares / count), enough or not declared)


class Standard:
    """What the outputs of one call are held to: the reference's, and after `arbitrate` its fp64 outputs as well."""

    def __init__(self, expected: Sequence[torch.Tensor], inputs: Sequence[torch.Tensor], declared: Declared) -> None:
        self.expected = expected
        self._declared = declared
        self._exact: list[tuple[torch.Tensor, Error]] = []
        # An fp32 output of 16-bit inputs, such as attention's log-sum-exp, is the result of 16-bit work.
        float_sizes = [given.element_size() for given in inputs if given.is_floating_point()]
        self._input_size = max(min(float_sizes, default=8), 2)

    def arbitrate(self, exact: Sequence[torch.Tensor], own: Sequence[torch.Tensor]) -> None:
        """`own` are outputs of the reference, whose error against `exact` shows how much rounding can do."""
        self._exact = [
            (truth, error_of(output, truth, self._declared) if is_float(output) else Error())
            for output, truth in zip(own, exact, strict=True)
        ]

    def errors(self, outputs: Sequence[torch.Tensor]) -> list[Error]:
        pairs = zip(outputs, self.expected, strict=True)
        return [error_of(output, expected, self._declared) for output, expected in pairs if is_float(expected)]

    def accepts(self, outputs: Sequence[torch.Tensor]) -> bool:
        if any(self._begins_far_off(output, index) for index, output in enumerate(outputs)):
            return False
        return not self.objection(outputs)

    def objection(self, outputs: Sequence[torch.Tensor]) -> str:
        for index, output in enumerate(outputs):
            compare = self._objection_to_floats if is_float(output) else self._objection_to_integers
            if objection := compare(output, index):
                return f"Output {index + 1} {objection}." if len(outputs) > 1 else f"The output {objection}."
        return ""

    @property
    def reference_meets_declared(self) -> bool:
        return all(own.within_declared for _, own in self._exact)

    @property
    def reference_error(self) -> float:
        return max((own.typical for _, own in self._exact), default=0)

    def _allowed_error(self, output: torch.Tensor) -> float:
        size = output.element_size()
        if size == 1:
            return torch.finfo(output.dtype).eps
        return _BY_ITEM_SIZE[min(size, self._input_size)]

    def _begins_far_off(self, output: torch.Tensor, index: int) -> bool:
        """Whether its first piece alone rules it out, which spares a slow pass over gigabytes of a wrong output."""
        if self._exact or not is_float(output) or output.element_size() == 1 or output.numel() <= PIECE:
            return False
        expected = self.expected[index]
        difference = (next(pieces(output)).double() - next(pieces(expected)).double()).abs().max()
        # No element's size, nor the root mean square, is above the largest size.
        largest_size = torch.linalg.vector_norm(expected, math.inf)
        return float(difference) > self._allowed_error(output) * 2 * float(largest_size)

    def _objection_to_integers(self, output: torch.Tensor, index: int) -> str:
        wrong = bits(output) != bits(self.expected[index])
        if self._exact:
            wrong &= bits(output) != bits(self._exact[index][0])
        return f"differs in {int(wrong.sum()):,} of {wrong.numel():,} integers" if wrong.any() else ""

    def _objection_to_floats(self, output: torch.Tensor, index: int) -> str:
        allowed = self._allowed_error(output)
        error = error_of(output, self.expected[index], self._declared)
        close = error.largest <= allowed
        declared = error.within_declared
        if self._exact and not (close and declared):
            truth, own = self._exact[index]
            true = error_of(output, truth, self._declared)
            pairs = [(true.largest, own.largest), (true.typical, own.typical)]
            close |= all(seen <= max(allowed, _OWN_ERROR_MULTIPLE * _finite(usual)) for seen, usual in pairs)
            declared |= true.within_declared
        if math.isinf(error.largest) and not close:
            return "has a NaN, an infinity or a value where the reference has none"
        if not close:
            return f"is off by {error.largest:.2g} of its size, where {allowed:g} is allowed"
        return "" if declared else "is outside the workload's own tolerance"


def pieces(tensor: torch.Tensor) -> Iterator[torch.Tensor]:
    """Small enough to widen to fp64 beside an output that fills most of the device."""
    flat = tensor.reshape(-1)
    return (flat[start : start + PIECE] for start in range(0, len(flat), PIECE))


def _sizes(piece: torch.Tensor) -> torch.Tensor:
    return piece.double().abs().nan_to_num_(0, 0)


def _finite(error: float) -> float:
    return error if math.isfinite(error) else 0
