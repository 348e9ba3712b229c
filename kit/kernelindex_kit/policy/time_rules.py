"""What the time of a correct kernel, on the claim's hardware, says of the claim: by each version of the rules."""

from dataclasses import dataclass
from typing import NamedTuple

from kernelindex_kit.policy.confirmation import is_time_confirmed, least_confirmed_ns
from kernelindex_kit.policy.evidence import LEAST_GPU_MISS_NS, Outcome, bears_out, refutes
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.replay import is_on_cpu, why_not_replayed
from kernelindex_kit.policy.sources import KERNELBENCH
from kernelindex_kit.policy.statistics import STATISTICS, statistic_of_cases
from kernelindex_kit.records.job import Claim
from kernelindex_kit.records.measurement import Case, Measurement

# With the device at work for less of the time than this, a miss says more of the host than of the kernel.
LEAST_BUSY_SHARE = 0.8
# Taken off the judge's bound before a moderator is troubled with it, since the bound includes the judge's own costs.
_SLACK_IN_BOUND_NS = 100_000


@dataclass(frozen=True, slots=True)
class Timed:
    """A measurement that passed its check, beside its claim."""

    claim: Claim
    measurement: Measurement
    statistic: str
    claimed_ns: float
    measured_ns: float
    # Its code is not a reference that the index trusts, so what its own process reports is not believed.
    is_strangers: bool

    @property
    def bound_ns(self) -> float | None:
        """The judge's bounds on the cases, made into one figure as their times are."""
        bounds = [[case["judgeBoundNs"]] if "judgeBoundNs" in case else [] for case in self.measurement["cases"]]
        return statistic_of_cases(bounds, "mean", self.claim.workload.spec)

    @property
    def is_unconfirmed(self) -> bool:
        return self.is_strangers and not _is_confirmed(self.measurement, self.statistic)

    @property
    def busy_share(self) -> float:
        return self.measurement.get("busyShare", 0)


class Ruling(NamedTuple):
    outcome: Outcome
    reason: str
    # It missed the claim with the device idle for much of the time.
    host_bound: bool = False
    # A stranger's code was far slower than its claim, or may have been, and yet is not accused.
    suspect: bool = False


def rule_by_version_2(timed: Timed) -> Ruling:
    if timed.is_unconfirmed:
        return _unconfirmed(timed)
    compared = _compared(timed)
    if bears_out(timed.measured_ns, timed.claimed_ns):
        return Ruling(Outcome.REPRODUCED, compared)

    is_far_slower = timed.is_strangers and refutes(timed.measured_ns, timed.claimed_ns)
    is_idle = timed.busy_share < LEAST_BUSY_SHARE
    host_bound = is_idle and (not is_far_slower or _is_explained_by_the_reference(timed))
    excuses = [why_not_replayed(timed.claim, timed.measurement), _why_too_close(timed), _why_raised(timed)]
    if host_bound:
        excuses.append(_host_set_the_time(timed))
    if any(excuses):
        reason = " ".join(sentence for sentence in (compared, *excuses) if sentence)
        return Ruling(Outcome.INCONCLUSIVE, reason, host_bound, suspect=is_far_slower)

    if is_idle:
        compared += (
            f" The kernel's process says that the device was busy for only {_busy_percent(timed)} of it."
            " That alone does not excuse so large a miss."
        )
    return Ruling(_miss(timed), compared)


def rule_by_version_1(timed: Timed) -> Ruling:
    """Only for verdicts that were reached under it. It believes every time, and every rerun flushed the cache."""
    compared = _compared(timed)
    native = timed.claim.run.spec.get("sourceNative")
    remark = ""
    if native and native["source"] == KERNELBENCH and native.get("benchmark", "").startswith("H100_PCIe"):
        remark = " The claim was timed after 3 warm-ups with a warm L2 cache; the rerun flushes it before each call."
    if bears_out(timed.measured_ns, timed.claimed_ns):
        return Ruling(Outcome.REPRODUCED, compared + remark)
    if timed.busy_share < LEAST_BUSY_SHARE:
        return Ruling(Outcome.INCONCLUSIVE, f"{compared} {_host_set_the_time(timed)}{remark}", host_bound=True)
    return Ruling(_miss(timed), compared + remark)


def _is_confirmed(measurement: Measurement, statistic: str) -> bool:
    """The statistic that is claimed must hold as well as the median and the mean."""
    if not is_time_confirmed(measurement):
        return False
    for case in measurement["cases"]:
        samples = case["samplesNs"]
        if STATISTICS[statistic](samples) < least_confirmed_ns(case["judgeBoundNs"]):
            return False
    return True


def _unconfirmed(timed: Timed) -> Ruling:
    """It accuses nobody, however slow: a busy host raises the judge's bound, and the samples with it."""
    reason = f"The output was correct. It reported {figure(timed.measured_ns)} against a claim of "
    reason += f"{figure(timed.claimed_ns)}, "
    bound_ns = timed.bound_ns
    if bound_ns is None:
        reason += "but this runner is too old to record the judge's clock."
    else:
        reason += f"but the judge's clock shows only that it took no more than {figure(bound_ns)}."
    may_have_taken_ns = max(timed.measured_ns, (bound_ns or 0) - _SLACK_IN_BOUND_NS)
    return Ruling(Outcome.UNCONFIRMED, reason, suspect=refutes(may_have_taken_ns, timed.claimed_ns))


def _is_explained_by_the_reference(timed: Timed) -> bool:
    """Whether the host slowed the reference, which was timed in turn with the kernel, enough to account for it."""
    cases = [case.get("referenceSamplesNs", []) for case in timed.measurement["cases"]]
    workload = timed.claim.workload.spec
    disturbed_ns = statistic_of_cases(cases, timed.statistic, workload)
    undisturbed_ns = statistic_of_cases(cases, "p05", workload)
    if not (disturbed_ns and undisturbed_ns):
        return False
    return not refutes(timed.measured_ns * undisturbed_ns / disturbed_ns, timed.claimed_ns)


def _why_raised(timed: Timed) -> str:
    """A sample that the judge's clock set is only an upper bound, so a miss must hold without it."""
    cases = timed.measurement["cases"]
    count = sum(case.get("raisedSamples", 0) for case in cases)
    if not count or timed.measured_ns < timed.claimed_ns:
        return ""
    least_ns = statistic_of_cases(list(map(_without_raising, cases)), timed.statistic, timed.claim.workload.spec) or 0
    if refutes(timed.measured_ns, timed.claimed_ns):
        holds = refutes(least_ns, timed.claimed_ns)
    else:
        holds = least_ns > timed.claimed_ns and not bears_out(least_ns, timed.claimed_ns)
    if holds:
        return ""
    return f"The judge's clock raised {count:,} of the samples, and the time may be as low as {figure(least_ns)}."


def _without_raising(case: Case) -> list[int]:
    """At best, the raised samples were the slowest, and would have been as fast as the fastest."""
    samples = sorted(case["samplesNs"])
    kept = max(len(samples) - case.get("raisedSamples", 0), 0)
    return samples[:kept] + samples[:1] * (len(samples) - kept)


def _why_too_close(timed: Timed) -> str:
    is_close = abs(timed.measured_ns - timed.claimed_ns) < LEAST_GPU_MISS_NS
    if is_close and not is_on_cpu(timed.measurement["environment"]):
        return f"On a GPU, honest timings differ by up to {LEAST_GPU_MISS_NS // 1000} µs."
    return ""


def _host_set_the_time(timed: Timed) -> str:
    return f"The host set the time: the device was busy for only {_busy_percent(timed)} of it."


def _busy_percent(timed: Timed) -> str:
    return f"{int(timed.busy_share * 100)}%"


def _compared(timed: Timed) -> str:
    gap = (timed.measured_ns - timed.claimed_ns) / timed.claimed_ns
    return f"Measured {figure(timed.measured_ns)} against a claim of {figure(timed.claimed_ns)} ({gap:+.1%})."


def _miss(timed: Timed) -> Outcome:
    return Outcome.SLOWER if timed.measured_ns > timed.claimed_ns else Outcome.FASTER
