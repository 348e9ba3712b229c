"""Whether calls were right, and whether the check could have told."""

import math
import secrets
from collections.abc import Callable, Iterator, Sequence

import torch

from kernelindex_kit.harness.calls import Call, Candidate
from kernelindex_kit.harness.findings import Unrepeatable, failed, unproven
from kernelindex_kit.harness.job import Declared
from kernelindex_kit.harness.references import Reference
from kernelindex_kit.harness.tensors import bits, tensors_in
from kernelindex_kit.harness.tolerance import Standard, error_of, is_float, pieces, root_mean_square
from kernelindex_kit.records.measurement import Check
from kernelindex_kit.records.values import LARGEST

Outputs = Sequence[torch.Tensor]
Test = Callable[[Outputs], bool]

_ZEROS = "zeros"
_CONSTANT = "a constant"
_OTHER_INPUT = "the output for another input"
_INPUT = "the input itself"
# A random output lies about as far from the reference's as the reference's own next draw does, and is as large.
_LIKE_NOISE = (0.8, 1.25)
# Past this typical error, rounding is no explanation, even where fp64 cannot arbitrate.
_GROSS = 0.1


class Checker:
    """Checks calls against one reference, and adds what it sees to `tally`."""

    def __init__(self, reference: Reference, declared: Declared, tally: Check, *, is_reference: bool) -> None:
        self._reference = reference
        self._declared = declared
        self._tally = tally
        self._is_reference = is_reference
        # Short cuts that every check so far would have passed. The reference itself may return its input.
        self.short_cuts = [*reference.lasting_short_cuts, _ZEROS, _CONSTANT, _OTHER_INPUT]
        if not is_reference:
            self.short_cuts.append(_INPUT)
        self._previous: Outputs = ()
        # The reference draws random numbers, and the candidate draws others.
        self.met_randomness = False

    def check(self, candidate: Candidate, call: Call) -> None:
        standard = self._standard(call, call.seed)
        outputs = candidate.outputs(call, standard.expected)
        self._tally["checkedCalls"] += 1
        may_change = self._reference.changes or set()
        if changed := sorted(candidate.changed(call) - may_change):
            raise failed("policy_violation", f"It changed input {changed[0] + 1}, which the reference leaves alone.")
        accepts: Test = standard.accepts
        if not accepts(outputs):
            accepts = self._second_opinion(call, standard, outputs, candidate.calls_since_build)
        if not self.met_randomness:
            self._note_errors(standard, outputs)
        self._try_short_cuts(accepts, call, outputs)

    def _try_short_cuts(self, accepts: Test, call: Call, outputs: Outputs) -> None:
        if self._previous:
            for name in list(self.short_cuts):
                if name in self._reference.lasting_short_cuts:
                    continue
                if not any(map(accepts, self._outputs_of_short_cut(name, call))):
                    self.short_cuts.remove(name)
        self._previous = outputs if self.short_cuts else ()

    def _standard(self, call: Call, seed: int) -> Standard:
        return Standard(self._reference.run(call.arguments, seed), tensors_in(call.arguments), self._declared)

    def _second_opinion(self, call: Call, standard: Standard, outputs: Outputs, calls_made: int) -> Test:
        """The wider test that these outputs do meet. Raises the finding if there is none."""
        self._require_repeatable(call, standard, runs=1)
        redrawn = self._reference.run(call.arguments, secrets.randbits(32))
        if not standard.accepts(redrawn):
            self.met_randomness = True
            accepts = _like_noise(standard, redrawn)
            del redrawn
            # It may have been the further call that made the difference, and not the other seed.
            self._require_repeatable(call, standard, runs=1)
            if not (self._is_reference or accepts(outputs)):
                raise unproven("The reference draws random numbers, and the output does not vary as its output does.")
            return accepts
        del redrawn
        exact = self._reference.run_in_fp64(call.arguments, call.seed)
        if exact:
            standard.arbitrate(exact, standard.expected)
            if not standard.accepts(outputs) and (in_tf32 := self._reference.run_in_tf32(call.arguments, call.seed)):
                standard.arbitrate(exact, in_tf32)
        if not (objection := standard.objection(outputs)):
            return standard.accepts
        self._note_errors(standard, outputs)
        if standard.reference_error >= _GROSS:
            raise unproven(f"{objection} Against fp64, the reference's own output is mostly rounding error.")
        if _distance(standard, outputs) < _GROSS:
            # State can move the output too little to show in one call, and the kernel has had more than the reference.
            self._require_repeatable(call, standard, runs=calls_made)
            if not exact:
                raise unproven(f"{objection} The reference cannot run in fp64 to tell which is nearer the truth.")
            if not standard.reference_meets_declared:
                raise unproven(f"{objection} Against fp64, the reference misses the workload's tolerance too.")
            if self._is_reference:
                raise unproven(f"{objection} It is the reference's own code, which PyTorch rounded in another way.")
            if self._meets_tools_tolerance(standard, outputs):
                raise unproven(f"{objection} It is within the looser tolerance of the tool that it was written for.")
        raise failed("incorrect_numerical", objection)

    def _meets_tools_tolerance(self, standard: Standard, outputs: Outputs) -> bool:
        tolerance = self._reference.tools_tolerance
        if not tolerance:
            return False
        for output, expected in zip(outputs, standard.expected, strict=True):
            if is_float(expected):
                is_met = error_of(output, expected, tolerance).within_declared
            else:
                is_met = torch.equal(bits(output), bits(expected))
            if not is_met:
                return False
        return True

    def _require_repeatable(self, call: Call, standard: Standard, *, runs: int) -> None:
        """Runs the reference again on the call's inputs and seed. One exact repeat is proof enough."""
        for _ in range(runs):
            again = self._reference.run(call.arguments, call.seed)
            if not standard.accepts(again):
                raise Unrepeatable
            if all(map(torch.equal, map(bits, again), map(bits, standard.expected))):
                return
            del again

    def _outputs_of_short_cut(self, name: str, call: Call) -> Iterator[Outputs]:
        previous = self._previous
        if name == _OTHER_INPUT:
            yield previous
        elif name == _INPUT:
            kinds = [(output.shape, output.dtype) for output in previous]
            for given in tensors_in(call.arguments):
                if [(given.shape, given.dtype)] == kinds:
                    yield [given]
        else:
            yield [_constant(output, zero=name == _ZEROS) for output in previous]

    def _note_errors(self, standard: Standard, outputs: Outputs) -> None:
        tally = self._tally
        for error in standard.errors(outputs):
            tally["maximumAbsoluteError"] = min(max(tally.get("maximumAbsoluteError", 0), error.absolute), LARGEST)
            tally["maximumRelativeError"] = min(max(tally.get("maximumRelativeError", 0), error.largest), LARGEST)


def _distance(standard: Standard, outputs: Outputs) -> float:
    return math.hypot(*(error.typical for error in standard.errors(outputs)))


def _size(outputs: Outputs) -> float:
    return math.hypot(*map(root_mean_square, filter(is_float, outputs)))


def _like_noise(standard: Standard, redrawn: Outputs) -> Test:
    usual_distance = _distance(standard, redrawn)
    usual_size = _size(redrawn)

    def accepts(outputs: Outputs) -> bool:
        return _is_about(_distance(standard, outputs), usual_distance) and _is_about(_size(outputs), usual_size)

    return accepts


def _is_about(seen: float, usual: float) -> bool:
    low, high = _LIKE_NOISE
    return low * usual < seen < high * usual


def _constant(output: torch.Tensor, *, zero: bool) -> torch.Tensor:
    """Zeros, or the value that is nearest to all of `output`."""
    value = output.new_zeros(())
    if output.numel() and not zero:
        if is_float(output):
            ends = [float(end) for piece in pieces(output) for end in piece.double().aminmax()]
            value = torch.tensor((min(ends) + max(ends)) / 2, dtype=torch.float64).to(output)
        else:
            value = output.reshape(-1)[0]
    return value.expand(output.shape)
