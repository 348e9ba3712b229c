"""What the harness can run, judged from manifests alone."""

from kernelindex_kit.policy.statistics import STATISTICS, aggregation_of
from kernelindex_kit.records.bundle import reference_digest, source_digest
from kernelindex_kit.records.conventions import workloads_digest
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
FUNCTION_INTERFACES = ("value_returning", DESTINATION_PASSING)
FUNCTION_LANGUAGES = ("python", "pytorch", "triton")
GENERATORS = ("random", "custom")


def is_module(implementation: ImplementationRevision) -> bool:
    """A KernelBench module, as against a function that solves a definition."""
    return implementation["callable"].get("symbol") in MODULE_SYMBOLS


def why_not_runnable(operation: OperationSpec, workload: WorkloadSpec, implementation: ImplementationRevision) -> str:
    """A sentence, or "" when the harness can run it. The caller checks that the texts of its files are held."""
    if not source_digest(implementation):
        return "The record names no source code for this implementation."
    if not reference_digest(operation):
        return "The operation has no reference code to check a result against."
    if is_module(implementation):
        return _why_not_module(operation, workload, implementation["callable"])
    return _why_not_function(workload, implementation["callable"])


def _why_not_module(operation: OperationSpec, workload: WorkloadSpec, entry: EntryPoint) -> str:
    interface = entry.get("interface", EAGER)
    if interface != EAGER and interface not in COMPILE_OPTIONS:
        return f"The harness does not know the execution mode {interface}."
    if "cases" in workload:
        return "A KernelBench module has one set of sizes, so it cannot run a suite."
    return _why_not_precision(operation, workload)


def _why_not_function(workload: WorkloadSpec, entry: EntryPoint) -> str:
    if entry["language"] not in FUNCTION_LANGUAGES:
        return f"The harness runs Python and Triton solutions, and this one's language is {entry['language']}."
    if entry.get("interface") not in FUNCTION_INTERFACES or "symbol" not in entry:
        return "The record does not say how to call this implementation."
    return _why_not_suite(workload) if "cases" in workload else _why_not_case(workload)


def _why_not_precision(operation: OperationSpec, workload: WorkloadCase) -> str:
    written = {given["name"]: given["tensor"]["dtype"] for given in operation["inputs"] if "tensor" in given}
    for name, tensor in workload["tensors"].items():
        if written.get(name, tensor["dtype"]) != tensor["dtype"]:
            return f"It was cast to {tensor['dtype']}, and the harness runs a KernelBench module only as it is written."
    return ""


def _why_not_suite(workload: WorkloadSpec) -> str:
    if aggregation_of(workload) not in STATISTICS:
        return "The suite does not say how its cases make one figure."
    return "" if workloads_digest(workload) else "The suite gives its cases' sizes, but not their inputs."


def _why_not_case(workload: WorkloadCase) -> str:
    for name, tensor in workload["tensors"].items():
        if "data" in tensor and tensor["data"]["generator"] not in GENERATORS:
            return f"The input {name} comes from recorded data ({tensor['data']['generator']}) that the index lacks."
    return ""
