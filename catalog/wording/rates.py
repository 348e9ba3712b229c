"""A run's time as a rate, such as GB/s or TFLOP/s, and as a share of the card's peak."""

from catalog.reads.runs import GroupRow
from kernelindex_kit.policy.figures import nanoseconds, significant
from kernelindex_kit.policy.physics import Rate, rates
from kernelindex_kit.policy.work import Work, work_of
from runs.models import Group, Run


def rates_at(value: float | None, work: Work | None, group: Group | GroupRow) -> list[Rate]:
    """The rates at which `work` is done in the time `value`. Empty unless the work is known and the value is a time."""
    if not value or not work or group.metric != "latency":
        return []
    time_ns = nanoseconds(value, group.unit)
    if not time_ns or time_ns < 0:
        return []
    gpu_slug = group.gpu_id if isinstance(group, Group) else group.gpu
    return rates(work, gpu_slug, time_ns)


def rates_of(run: Run) -> list[Rate]:
    """A run that did not pass may not have done the work, so it has none."""
    if run.status != "passed":
        return []
    group = run.group
    hardware = group.environment.manifest.spec["hardware"]
    work = work_of(group.operation.manifest, group.workload.manifest.spec, hardware)
    return rates_at(run.value, work, group)


def rates_in_words(run: Run) -> str:
    run_rates = rates_of(run)
    phrases = []
    for rate in run_rates:
        share = share_of_peak(rate)
        phrases.append(f"{rate_amount(rate)}, {share}" if share else rate_amount(rate))
    text = " · ".join(phrases)

    beats_peak_from_cache = any(rate.fits_cache and (rate.share or 0) > 1 for rate in run_rates)
    if beats_peak_from_cache:
        text += " (the data fits in the cache)"
    return text


def rate_amount(rate: Rate) -> str:
    return f"{significant(rate.value)} {rate.unit}"


def share_of_peak(rate: Rate) -> str:
    if rate.share is None:
        return ""
    share = "under 1%" if rate.share < 0.01 else f"{rate.share:,.0%}"
    return f"{share} of the {rate.peak} peak"
