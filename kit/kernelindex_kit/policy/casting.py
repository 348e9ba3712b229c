"""KernelBench's scripts can cast a problem to 16 bits. Only the dtypes in its workload show that they did."""

from typing import cast

from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.workload import WorkloadCase, WorkloadSpec

# PyTorch's names for them.
CAST_DTYPES = {"fp16": "float16", "bf16": "bfloat16"}


def changed_dtypes(operation: OperationSpec, workload: WorkloadSpec) -> set[str]:
    """The dtypes that the workload gives to tensors in place of the operation's."""
    written = {given["name"]: given["tensor"]["dtype"] for given in operation["inputs"] if "tensor" in given}
    tensors = cast(WorkloadCase, workload).get("tensors", {})
    return {
        tensor["dtype"] for name, tensor in tensors.items() if written.get(name, tensor["dtype"]) != tensor["dtype"]
    }


def cast_precision(operation: OperationSpec, workload: WorkloadSpec) -> str:
    """One of `CAST_DTYPES`, or "" where the workload is not such a cast."""
    changed = changed_dtypes(operation, workload)
    return changed.pop() if len(changed) == 1 and changed <= CAST_DTYPES.keys() else ""
