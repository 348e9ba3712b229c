"""The least time in which a comparison group's workload could physically run. A faster claim is not ranked."""

from collections.abc import Collection, Mapping

from kernelindex_kit.policy.data_sheets import SHEETS
from kernelindex_kit.policy.physics import least_time
from kernelindex_kit.policy.statistics import aggregation_of, real_statistic
from kernelindex_kit.policy.work import FAMILIES
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import WorkloadSpec
from kernelindex_kit.records.manifest import Manifest
from runs.models import Group


def physical_limit(
    *,
    operation: Manifest[OperationSpec],
    workload: WorkloadSpec,
    environment: ExecutionEnvironment,
    gpu: str,
    sources: Collection[str],
) -> float | None:
    """In nanoseconds, where one can be derived. The sources of the group's runs decide how a suite's cases join."""
    aggregation = real_statistic(aggregation_of(workload), *sources)
    return least_time(operation, workload, environment["hardware"], gpu, aggregation)


def physical_limits(sources_by_group: Mapping[str, set[str]]) -> dict[str, float | None]:
    """For stored groups, by key. Manifests are read only for those whose card and family can have a limit."""
    timed = Group.objects.filter(pk__among=sources_by_group, metric="latency")
    candidates = timed.values_list("key", "gpu", "operation__family")
    keys = [key for key, gpu, family in candidates if gpu in SHEETS and family in FAMILIES]
    groups = Group.objects.filter(pk__among=keys)
    limits = {}
    for key, gpu, operation, workload, environment in groups.values_list(
        "key", "gpu", "operation__text", "workload__text", "environment__text"
    ):
        limits[key] = physical_limit(
            operation=Manifest.stored(operation, ""),
            workload=Manifest.stored(workload, "").spec,
            environment=Manifest.stored(environment, "").spec,
            gpu=gpu,
            sources=sources_by_group[key],
        )
    return limits
