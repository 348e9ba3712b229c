"""Whether the judge's own clock confirms the times that a kernel's process reported."""

from statistics import fmean, median

from kernelindex_kit.records.measurement import Case, Measurement, is_timed

# Whatever a kernel does to its own process, it may gain no more than the larger of these.
MARGIN_SHARE = 0.10
MARGIN_NS = 10_000


def least_confirmed_ns(bound_ns: float) -> float:
    """The shortest time that can be believed of a call which took `bound_ns` by the judge's clock."""
    return bound_ns - max(MARGIN_SHARE * bound_ns, MARGIN_NS)


def is_time_confirmed(measurement: Measurement) -> bool:
    """False too for a measurement that carries no bound."""
    return is_timed(measurement) and all(map(_is_confirmed, measurement["cases"]))


def _is_confirmed(case: Case) -> bool:
    """False samples below a true median would still move the mean, which is the figure that is published."""
    if "judgeBoundNs" not in case:
        return False
    samples = case["samplesNs"]
    return min(median(samples), fmean(samples)) >= least_confirmed_ns(case["judgeBoundNs"])
