"""What a workload of a GPU MODE task means. KernelBot is the service that runs GPU MODE's leaderboards."""

from typing import cast

from kernelindex_kit.records.kinds.workload import SuiteCase, WorkloadSpec, WorkloadSuite

# A workload with this comparator is checked by its task's own `check_implementation`.
COMPARATOR = "kernelbot_eval"
SUBMISSION_SYMBOL = "custom_kernel"
REFERENCE_SYMBOL = "ref_kernel"


def is_task_workload(workload: WorkloadSpec) -> bool:
    return workload["correctness"]["comparator"] == COMPARATOR


def is_scored_by_last_case(workload: WorkloadSpec) -> bool:
    """KernelBot scores a task that states no ranking by the mean time of its last benchmark, and runs no other.

    The public export lists all of such a task's benchmarks in its suite, and calls their aggregation unspecified.
    """
    if not is_task_workload(workload) or "cases" not in workload:
        return False
    return cast(WorkloadSuite, workload)["aggregation"]["statistic"] == "unspecified"


def scored_cases(workload: WorkloadSpec) -> list[SuiteCase]:
    """The cases of a suite that its figure is made from, which are those that a rerun runs. None outside a suite."""
    cases = cast(WorkloadSuite, workload).get("cases", [])
    return cases[-1:] if is_scored_by_last_case(workload) else cases
