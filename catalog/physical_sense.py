"""A run's time as a rate, in words."""

from catalog.reads.runs import GroupLine
from kernelindex_kit.policy.figures import nanoseconds, significant
from kernelindex_kit.policy.physics import Rate, rates
from kernelindex_kit.policy.work import Work, work_of
from runs.models import Group, Run


def rates_at(value: float | None, work: Work | None, group: Group | GroupLine) -> list[Rate]:
    time = value and group.metric == "latency" and nanoseconds(value, group.unit)
    gpu = group.gpu_id if isinstance(group, Group) else group.gpu
    return rates(work, gpu, time) if work and time and time > 0 else []


def rates_of(run: Run) -> list[Rate]:
    """A run that did not pass may not have done the work, so it has none."""
    group = run.group
    work = work_of(group.operation.manifest, group.workload.manifest.spec, group.environment.manifest.spec["hardware"])
    return rates_at(run.value, work, group) if run.status == "passed" else []


def amount(rate: Rate) -> str:
    return f"{significant(rate.value)} {rate.unit}"


def share(rate: Rate) -> str:
    if rate.share is None:
        return ""
    return f"{'under 1%' if rate.share < 0.01 else f'{rate.share:,.0%}'} of the {rate.peak} peak"
