"""A task as plain data for the judge's and the candidate's processes. It holds no secret, so both get all of it."""

from typing import Any, TypedDict

from kernelindex_kit.harness.definition_jobs import cases_of_definition, whole_entry
from kernelindex_kit.harness.gpumode.cases import lines_to_run
from kernelindex_kit.harness.machine import device_name, thread_count
from kernelindex_kit.harness.task import RunnerTrouble, Task
from kernelindex_kit.policy.casting import cast_precision
from kernelindex_kit.policy.kernelbot import is_task_workload
from kernelindex_kit.policy.runnable import CUDA_LANGUAGES, is_module, obstacles_to_running, source_is_solution
from kernelindex_kit.records.bundle import named_files
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.implementation import EntryPoint
from kernelindex_kit.records.measurement import Cache, Timer

WARM_UPS = 6


class Declared(TypedDict, total=False):
    """A workload's own tolerance, in SOL-ExecBench's words."""

    max_atol: float
    max_rtol: float
    required_matched_ratio: float
    max_error_cap: float | None


class JobCase(TypedDict):
    id: str
    sizes: dict[str, int]
    inputs: dict[str, Any]
    tolerance: Declared


class Job(TypedDict):
    is_module: bool
    # The reference is a GPU MODE task, and the code is a submission to it.
    is_gpumode: bool
    reference: str
    # The kernel's source code: one Python file, or a solution's JSON.
    code: str
    # The solution's JSON, where that is at hand. It may be `code` itself.
    solution: str
    entry: EntryPoint
    # What a module and its inputs are cast to: "fp16", "bf16", or "" to run them as they are written.
    precision: str
    cases: list[JobCase]
    device: str
    threads: int
    samples: int
    cache: Cache
    timer: Timer


def job_of(task: Task) -> Job:
    implementation = task.implementation.spec
    if obstacles := obstacles_to_running(task.operation.spec, task.workload.spec, implementation, task.attached):
        raise RunnerTrouble(" ".join(obstacle.reason for obstacle in obstacles))
    reference = _text_if_any(task, "reference")
    code = _text_if_any(task, "source")
    solution = code if source_is_solution(implementation) else _text_if_any(task, "solution")
    is_gpumode = is_task_workload(task.workload.spec) and not is_module(implementation)
    cases_of = _gpumode_cases if is_gpumode else _definition_cases
    device = device_name(task.machine)
    entry = implementation["callable"]
    if not is_gpumode and not is_module(implementation):
        entry = whole_entry(entry, task.operation.spec, code, solution)
        if entry["language"] in CUDA_LANGUAGES and device == "cpu":
            raise RunnerTrouble("A CUDA solution needs a GPU, and this job is on the CPU.")
    return {
        "is_module": is_module(implementation),
        "is_gpumode": is_gpumode,
        "reference": reference,
        "code": code,
        "solution": solution,
        "entry": entry,
        "precision": cast_precision(task.operation.spec, task.workload.spec),
        "cases": [_module_case(task)] if is_module(implementation) else cases_of(task, reference),
        "device": device,
        "threads": thread_count(task.machine),
        "samples": task.samples,
        "cache": task.cache,
        "timer": task.timer,
    }


def _text_if_any(task: Task, role: str) -> str:
    """The file that the manifests name for the role, or else the one that is attached."""
    named = named_files(task.operation.spec, task.workload.spec, task.implementation.spec)
    digest = named.get(role) or task.attached.get(role)
    if not digest:
        return ""
    if digest not in task.texts or text_digest(task.texts[digest]) != digest:
        raise RunnerTrouble(f"The job does not hold the file {digest}.")
    return task.texts[digest]


def _module_case(task: Task) -> JobCase:
    stated: Any = task.workload.spec["correctness"]
    tolerance: Declared = {}
    if stated.keys() & {"maxAbsoluteError", "maxRelativeError"}:
        tolerance = {
            "max_atol": stated.get("maxAbsoluteError", 0),
            "max_rtol": stated.get("maxRelativeError", 0),
            "required_matched_ratio": stated.get("requiredMatchedRatio", 1),
        }
    return {"id": "", "sizes": {}, "inputs": {}, "tolerance": tolerance}


def _gpumode_cases(task: Task, reference: str) -> list[JobCase]:
    try:
        lines = lines_to_run(reference, task.workload.spec)
    except RecordError as error:
        raise RunnerTrouble(str(error)) from None
    return [{"id": case_id, "sizes": {}, "inputs": line, "tolerance": {}} for case_id, line in lines]


def _definition_cases(task: Task, reference: str) -> list[JobCase]:
    return cases_of_definition(reference, task.workload.spec, task.texts, _text_if_any(task, "inputs"))
