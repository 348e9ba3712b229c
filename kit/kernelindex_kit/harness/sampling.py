"""The timed calls of one case: the kernel's, and the reference's in turn with them."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from statistics import fmean, median
from typing import NamedTuple

from kernelindex_kit.harness.calls import Call
from kernelindex_kit.harness.clock import Clock
from kernelindex_kit.harness.settling import unsettled_count
from kernelindex_kit.records.values import LARGEST

FURTHER_WARM_UPS = "further warm-up calls"
RETAKEN = "calls taken again"

_CHECK_ONE_IN = 10
_MOST_TRIES_PER_SAMPLE = 3
# A quiet machine disturbs fewer calls than this.
_MOST_RETAKEN_SHARE = 0.15
_USUAL_REFERENCE_SAMPLES = 25
# When its mean is this far above its least, few of the reference's calls are undisturbed, and it needs more of them.
_SCATTERED = 1.25
_FEWEST_REFERENCE_SAMPLES = 5
# A slow reference gets fewer samples, so that they take about this long in all.
_REFERENCE_BUDGET_NS = 1e9


class _Sample(NamedTuple):
    time_ns: int
    # The time is the judge's, since it did not believe the report.
    is_raised: bool
    # By the judge's clock, every call that was made to get this sample.
    tries_ns: list[int]


class Times(NamedTuple):
    samples_ns: list[int]
    raised_samples: int
    judge_bound_ns: int
    reference_ns: list[int]


class Sampler:
    def __init__(
        self,
        clock: Clock,
        counts: Counter[str],
        *,
        wanted: int,
        make_call: Callable[[], Call],
        check: Callable[[Call], None],
        time_reference: Callable[[Call], int],
    ) -> None:
        """It adds to `counts`, for the telemetry. `time_reference` runs the reference on a call's inputs."""
        self._clock = clock
        self._counts = counts
        self._wanted = wanted
        self._make_call = make_call
        self._check = check
        self._time_reference = time_reference
        self._taken = 0
        self._reference_ns: list[int] = []
        self._next_reference_turn = 0.0

    def sample(self) -> Times:
        """Slow samples at the start count as warm-up and are made up for, until as many have gone as are wanted."""
        stream = self._samples()
        samples = list(islice(stream, self._wanted))
        dropped = 0
        while dropped < self._wanted and (unsettled := unsettled_count([sample.time_ns for sample in samples])):
            samples = samples[unsettled:] + list(islice(stream, unsettled))
            dropped += unsettled
        self._counts[FURTHER_WARM_UPS] += dropped

        return Times(
            samples_ns=[sample.time_ns for sample in samples],
            raised_samples=sum(sample.is_raised for sample in samples),
            judge_bound_ns=_judges_bound_ns(samples),
            reference_ns=self._reference_ns,
        )

    def _samples(self) -> Iterator[_Sample]:
        """A call whose report the judge does not believe was disturbed or misreported, and is taken again."""
        spare_tries = self._wanted * (_MOST_TRIES_PER_SAMPLE - 1)
        fastest_checked = LARGEST
        tries_ns = []
        while True:
            call = self._make_call()
            tries_ns.append(self._clock.time_of(call))
            time_ns = self._clock.sample_of(call)
            # So no sample is faster than a call that is known to have been right.
            if time_ns < fastest_checked or not secrets.randbelow(_CHECK_ONE_IN):
                self._check(call)
                fastest_checked = min(fastest_checked, time_ns)
            is_believed = self._clock.believes(call)
            is_kept = is_believed or not spare_tries
            if is_kept:
                self._give_the_reference_its_turn(call)
            # Its inputs go before the next are drawn.
            del call

            if not is_kept:
                spare_tries -= 1
                self._counts[RETAKEN] += 1
                continue
            self._taken += 1
            yield _Sample(time_ns, not is_believed, tries_ns)
            tries_ns = []

    def _give_the_reference_its_turn(self, call: Call) -> None:
        """Its turns are spread over the kernel's samples, so that both meet the same state of the machine."""
        if self._taken < self._next_reference_turn:
            return
        self._reference_ns.append(max(self._time_reference(call), 1))
        least_ns = min(self._reference_ns)
        needed = self._wanted if fmean(self._reference_ns) > _SCATTERED * least_ns else _USUAL_REFERENCE_SAMPLES
        turns = min(needed, max(_REFERENCE_BUDGET_NS / least_ns, _FEWEST_REFERENCE_SAMPLES))
        self._next_reference_turn += self._wanted / turns


def _judges_bound_ns(samples: list[_Sample]) -> int:
    """Calls that were taken again count here, or a kernel could have its slow ones struck out by misreporting them."""
    tries_ns = [time_ns for sample in samples for time_ns in sample.tries_ns]
    retaken_share = 1 - len(samples) / len(tries_ns)
    if retaken_share > _MOST_RETAKEN_SHARE:
        return round(max(median(tries_ns), fmean(tries_ns)))
    return round(median(tries_ns))
