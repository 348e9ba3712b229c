"""Which lines of a task's tests and benchmarks a workload stands for."""

from collections.abc import Mapping

from kernelindex_kit.importers.gpumode_records import TEST_PREFIX, axes_of, case_id, labels_of
from kernelindex_kit.importers.gpumode_task import GpuModeTask, Line, parse_task, why_task_cannot_run
from kernelindex_kit.policy.kernelbot import is_scored_by_last_case, scored_cases
from kernelindex_kit.records import names
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.workload import SuiteCase, WorkloadSpec

_CHANGED = "The task may have changed since the run was measured."


def lines_to_run(reference: str, workload: WorkloadSpec) -> list[tuple[str, Line]]:
    """Each case's id, and the arguments for `generate_input`."""
    task = parse_task(reference)
    if reason := why_task_cannot_run(task):
        raise RecordError(reason)
    if "cases" not in workload:
        return [("", _line_with_axes(task, workload["axes"]))]
    if is_scored_by_last_case(workload) and task["rankingBy"] != "last":
        raise RecordError(f"The suite does not say how its cases make one figure. {_CHANGED}")
    return [(case["externalId"], _line_of_case(task, case)) for case in scored_cases(workload)]


def _line_of_case(task: GpuModeTask, case: SuiteCase) -> Line:
    """An id begins with its line's place, and goes on to the arguments that are not whole numbers."""
    given_id = case["externalId"]
    is_test = given_id.startswith(TEST_PREFIX)
    lines = task["tests"] if is_test else task["benchmarks"]
    place, *labels = given_id.removeprefix(TEST_PREFIX).split("-")
    for index, line in enumerate(lines):
        if str(index) != place or axes_of(line) != case["axes"]:
            continue
        # The public export also has a word for a flag that is off, such as "masked".
        flags_off = {name for name, value in line.items() if value is False}
        has_labels = set(labels_of(line)) <= set(labels) and flags_off.isdisjoint(labels)
        if has_labels or given_id == case_id(index, line, is_test=is_test):
            return line
    raise RecordError(f"The task has no line that fits the case “{given_id}”. {_CHANGED}")


def _line_with_axes(task: GpuModeTask, axes: Mapping[str, int]) -> Line:
    """Axes that give every argument need no line of their own: a benchmark may have been dropped since."""
    for line in task["benchmarks"]:
        tokens = names.tokens(line)
        if set(tokens.values()) == set(axes):
            return {name: axes[token] for name, token in tokens.items()}
    raise RecordError(f"The workload's axes are not the arguments of the task's benchmarks. {_CHANGED}")
