"""The judge's clock as a bound on the times that the candidate reports."""

from collections.abc import Iterable
from statistics import median

from kernelindex_kit.harness.calls import Call
from kernelindex_kit.policy.statistics import percentile

REHEARSALS = 16
_MARGIN = 1.5
_SHARE_OF_CALL = 0.02


class Clock:
    """The judge's time for a call exceeds the kernel's by the cost of the messages, learnt from rehearsed calls."""

    def __init__(self, rehearsals: Iterable[Call]) -> None:
        gaps_ns = [call.elapsed_ns - call.reported_ns for call in rehearsals]
        self.overhead_ns = round(median(gaps_ns))
        # A disturbed rehearsal must not widen the bound without end.
        self.allowance_ns = round(_MARGIN * min(percentile(gaps_ns, 0.75), 2 * self.overhead_ns))

    def confirms(self, call: Call) -> bool:
        return self._excess(call) <= 0

    def bound(self, call: Call) -> int:
        """The time to count. A report that is barely out is raised just enough; one far out is ignored."""
        excess = self._excess(call)
        if excess > self.allowance_ns:
            return call.elapsed_ns - self.overhead_ns
        return call.reported_ns + max(excess, 0)

    def _excess(self, call: Call) -> int:
        return call.elapsed_ns - round(call.reported_ns * (1 + _SHARE_OF_CALL)) - self.allowance_ns
