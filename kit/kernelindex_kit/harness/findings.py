"""How a measurement ends early: with a finding about the code, or with this machine's own trouble."""

import re

from kernelindex_kit.harness.task import RunnerTrouble
from kernelindex_kit.records.kinds.run import Status
from kernelindex_kit.records.measurement import Outcome

_TRITON_FOUND_NO_GPU = "0 active drivers"
_BUILD_FAILED = "Error building extension"
# Wrong addresses and failed asserts on the device are the kernel's doing, and are not listed.
_MACHINE_FAULTS = re.compile(
    r"out of memory|can't allocate memory|ALLOC_FAILED|No space left on device"
    r"|ECC error|CUDA driver version is insufficient|CUDA driver initialization failed|CUDA error: unknown error"
    r"|busy or unavailable|no CUDA GPUs|NVIDIA driver on your system|not compiled with CUDA|libcuda\.so cannot"
    rf"|{_TRITON_FOUND_NO_GPU}|Ninja is required|CUDA_HOME|No working C\+\+ compiler|Failed to find C compiler",
    re.IGNORECASE,
)
# In what a failed build printed.
COMPILERS_LACK = re.compile(
    r"fatal error: (cutlass/|cute/|cub/|thrust/|cuda|cublas|cudnn|cusparse|cusolver|curand|nv/|Python\.h).*No such file"
    r"|cannot find -l.*|unsupported GNU version.*|Unsupported gpu architecture.*|Killed signal terminated.*"
    r"|No space left on device|nvcc: (not found|No such file).*"
)


class Finding(Exception):
    def __init__(self, status: Status, outcome: Outcome, reason: str) -> None:
        super().__init__(reason)
        self.status = status
        self.outcome = outcome
        self.reason = reason


class Unrepeatable(Finding):
    def __init__(self) -> None:
        reason = "The reference gives different outputs for the same inputs, so nothing can be held to it."
        super().__init__("incomplete_evidence", "unproven", reason)


def failed(status: Status, reason: str) -> Finding:
    return Finding(status, "failed", reason)


def unproven(reason: str, status: Status = "incomplete_evidence") -> Finding:
    return Finding(status, "unproven", reason)


def is_trouble(error: BaseException) -> bool:
    """Whether another machine, with more memory or other software, might not have raised this."""
    if isinstance(error, MemoryError | ModuleNotFoundError | RunnerTrouble):
        return True
    return bool(_MACHINE_FAULTS.search(str(error)) or COMPILERS_LACK.search(str(error)))


def summary(error: BaseException) -> str:
    if isinstance(error, RunnerTrouble):
        return str(error)[:1000]
    if _TRITON_FOUND_NO_GPU in str(error):
        return "Triton needs a GPU, and found none."
    lack = COMPILERS_LACK.search(str(error))
    if lack and _BUILD_FAILED in str(error):
        # A failed build prints its commands first, which can fill the whole summary.
        return f"Its compilers lack something: {lack[0]}"[:1000]
    return f"{type(error).__name__}: {str(error).strip()}"[:1000]
