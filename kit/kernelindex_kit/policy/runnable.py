"""What the harness can run, judged from manifests alone."""

from collections.abc import Collection, Iterator
from enum import StrEnum
from typing import NamedTuple

from kernelindex_kit.policy.casting import cast_precision, changed_dtypes
from kernelindex_kit.policy.kernelbot import (
    REFERENCE_SYMBOL,
    SUBMISSION_SYMBOL,
    is_scored_by_last_case,
    is_task_workload,
)
from kernelindex_kit.policy.statistics import STATISTICS, aggregation_of
from kernelindex_kit.records.bundle import reference_digest, source_digest
from kernelindex_kit.records.conventions import INPUT_FILES, RECORDED, inputs_digest, workloads_digest
from kernelindex_kit.records.kinds.implementation import EntryPoint, ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import WorkloadCase, WorkloadSpec

MODULE_SYMBOLS = ("Model.forward", "ModelNew.forward")
EAGER = "torch_eager"
# The arguments to torch.compile, by interface.
COMPILE_OPTIONS = {
    "torch_compile_inductor": {"backend": "inductor"},
    "torch_compile_inductor_reduce_overhead": {"backend": "inductor", "mode": "reduce-overhead"},
    "torch_compile_inductor_max_autotune": {"backend": "inductor", "mode": "max-autotune"},
    "torch_compile_inductor_max_autotune_no_cudagraphs": {"backend": "inductor", "mode": "max-autotune-no-cudagraphs"},
    "torch_compile_cudagraphs": {"backend": "cudagraphs"},
}
DESTINATION_PASSING = "destination_passing"
VALUE_RETURNING = "value_returning"
FUNCTION_INTERFACES = (VALUE_RETURNING, DESTINATION_PASSING)
# The languages of FlashInfer-Bench's and SOL-ExecBench's solutions.
PYTHON_LANGUAGES = ("python", "pytorch", "triton", "tilelang", "cute_dsl", "cutile", "cudnn_frontend")
CUDA_LANGUAGES = ("cuda", "cutlass", "cudnn", "cublas")
COMPILED_LANGUAGES = ("cpp", *CUDA_LANGUAGES)
GENERATORS = ("random", "custom")


class ObstacleKind(StrEnum):
    SOURCE = "source"
    REFERENCE = "reference"
    SOLUTION = "solution"
    INPUTS = "inputs"
    LANGUAGE = "language"
    INTERFACE = "interface"
    WORKLOAD = "workload"
    # The manifests alone do not show these, so an index adds them.
    CODE_NOT_HELD = "code_not_held"
    TAKEN_DOWN = "taken_down"
    STANDING = "standing"
    NO_TIME = "no_time"
    LOOSE_CARD = "loose_card"
    VENDOR = "vendor"


class Obstacle(NamedTuple):
    kind: ObstacleKind
    # A sentence.
    reason: str


def is_module(implementation: ImplementationRevision) -> bool:
    """A KernelBench module, as against a function that solves a definition."""
    return implementation["callable"].get("symbol") in MODULE_SYMBOLS


def source_is_solution(implementation: ImplementationRevision) -> bool:
    """Whether its source code is a solution's whole JSON, as against one file of code."""
    return "source" in implementation and implementation["source"].get("fileName", "").endswith(".json")


def obstacles_to_running(
    operation: OperationSpec,
    workload: WorkloadSpec,
    implementation: ImplementationRevision,
    attached: Collection[str] = (),
) -> list[Obstacle]:
    """Every reason why the harness cannot run it. The caller checks that the files which the manifests name are held.

    `attached` has the roles of the files that are at hand although no manifest names them.
    """
    obstacles = []
    if not source_digest(implementation):
        obstacles.append(Obstacle(ObstacleKind.SOURCE, "The record names no source code for this implementation."))
    if not reference_digest(operation) and "reference" not in attached:
        reason = "The operation has no reference code to check a result against."
        obstacles.append(Obstacle(ObstacleKind.REFERENCE, reason))
    if is_module(implementation):
        obstacles += _module_obstacles(operation, workload, implementation["callable"])
    elif is_task_workload(workload):
        obstacles += _task_obstacles(workload, implementation["callable"])
    else:
        obstacles += _function_obstacles(implementation, attached)
        obstacles += _suite_obstacles(workload) if "cases" in workload else _case_obstacles(workload, attached)
    return obstacles


def _module_obstacles(operation: OperationSpec, workload: WorkloadSpec, entry: EntryPoint) -> Iterator[Obstacle]:
    interface = entry.get("interface", EAGER)
    if interface != EAGER and interface not in COMPILE_OPTIONS:
        yield Obstacle(ObstacleKind.INTERFACE, f"The harness does not know the execution mode {interface}.")
    if "cases" in workload:
        yield Obstacle(ObstacleKind.WORKLOAD, "A KernelBench module has one set of sizes, so it cannot run a suite.")
    if (changed := changed_dtypes(operation, workload)) and not cast_precision(operation, workload):
        reason = f"It was cast to {' and '.join(sorted(changed))}, and the harness casts only to fp16 or to bf16."
        yield Obstacle(ObstacleKind.WORKLOAD, reason)


def _task_obstacles(workload: WorkloadSpec, entry: EntryPoint) -> Iterator[Obstacle]:
    if entry.get("symbol", SUBMISSION_SYMBOL) not in (SUBMISSION_SYMBOL, REFERENCE_SYMBOL):
        yield Obstacle(ObstacleKind.INTERFACE, f"A submission to a GPU MODE task is called as {SUBMISSION_SYMBOL}.")
    if aggregation_of(workload) not in STATISTICS and not is_scored_by_last_case(workload):
        yield Obstacle(ObstacleKind.WORKLOAD, "The suite does not say how its cases make one figure.")


def _function_obstacles(implementation: ImplementationRevision, attached: Collection[str]) -> Iterator[Obstacle]:
    entry = implementation["callable"]
    language = entry["language"]
    has_solution = "solution" in attached or source_is_solution(implementation)
    if language not in PYTHON_LANGUAGES + COMPILED_LANGUAGES:
        reason = f"The harness runs solutions in Python, C++ and CUDA, and this one's language is {language}."
        yield Obstacle(ObstacleKind.LANGUAGE, reason)
    # The solution's JSON, or else the function's parameters, tell what a record with only an entry point leaves out.
    can_be_told = "interface" not in entry and {"path", "symbol"} <= entry.keys()
    is_stated = entry.get("interface") in FUNCTION_INTERFACES and "symbol" in entry
    if not (is_stated or can_be_told or (has_solution and entry.get("interface") in (None, *FUNCTION_INTERFACES))):
        yield Obstacle(ObstacleKind.INTERFACE, "The record does not say how to call this implementation.")
    elif language in COMPILED_LANGUAGES and not has_solution:
        reason = "The index does not hold the solution's JSON, which says how its code is compiled."
        yield Obstacle(ObstacleKind.SOLUTION, reason)


def _suite_obstacles(workload: WorkloadSpec) -> Iterator[Obstacle]:
    if aggregation_of(workload) not in STATISTICS:
        yield Obstacle(ObstacleKind.WORKLOAD, "The suite does not say how its cases make one figure.")
    if not workloads_digest(workload):
        yield Obstacle(ObstacleKind.WORKLOAD, "The suite gives its cases' sizes, but not their inputs.")


def _case_obstacles(workload: WorkloadCase, attached: Collection[str]) -> Iterator[Obstacle]:
    generators = {name: tensor["data"]["generator"] for name, tensor in workload["tensors"].items() if "data" in tensor}
    if unknown := sorted(set(generators.values()) - {*GENERATORS, RECORDED}):
        yield Obstacle(ObstacleKind.WORKLOAD, f"The harness cannot make inputs of the kind {unknown[0]}.")
    recorded = sorted(name for name, generator in generators.items() if generator == RECORDED)
    is_at_hand = "inputs" in attached or inputs_digest(workload)
    if (recorded or INPUT_FILES in workload.get("scalars", {})) and not is_at_hand:
        which = f" ({', '.join(recorded)})" if recorded else ""
        yield Obstacle(ObstacleKind.INPUTS, f"The index does not hold the inputs that were recorded for it{which}.")
