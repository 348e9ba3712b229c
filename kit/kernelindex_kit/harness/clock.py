"""The judge's clock as a bound on the times that the candidate reports."""

from collections.abc import Iterable

from kernelindex_kit.harness.calls import Call
from kernelindex_kit.policy.confirmation import least_confirmed_ns
from kernelindex_kit.policy.statistics import percentile

REHEARSALS = 9
# Other programs can only slow a rehearsal, and that must not widen what the judge will believe.
_UNDISTURBED_SHARE = 0.25
_ROOM_FOR_OVERHEAD = 2
_LEAD_JITTER_NS = 200_000


class Clock:
    """The judge's time for a call exceeds the kernel's by the cost of the handshake, learnt from rehearsed calls."""

    def __init__(self, rehearsals: Iterable[Call]) -> None:
        gaps_ns = []
        leads_ns = []
        for call in rehearsals:
            gaps_ns.append(call.testimony.elapsed_ns - call.reported_ns)
            leads_ns.append(call.testimony.lead_ns)
        self.overhead_ns = round(percentile(gaps_ns, _UNDISTURBED_SHARE))
        self._free_lead_ns = round(_ROOM_FOR_OVERHEAD * percentile(leads_ns, _UNDISTURBED_SHARE)) + _LEAD_JITTER_NS

    def time_of(self, call: Call) -> int:
        """A candidate that is slow to get ready could be at work already, so the clock does not wait long for it."""
        testimony = call.testimony
        return testimony.elapsed_ns + max(testimony.lead_ns - self._free_lead_ns, 0)

    def believes(self, call: Call) -> bool:
        """Where the handshake costs more than the margin, an honest time is believed, though it is not confirmed."""
        own_ns = self.time_of(call)
        return call.reported_ns >= min(least_confirmed_ns(own_ns), own_ns - _ROOM_FOR_OVERHEAD * self.overhead_ns)

    def sample_of(self, call: Call) -> int:
        return call.reported_ns if self.believes(call) else self.time_of(call) - self.overhead_ns
