"""What the harness needs of a device."""

import mmap
import platform
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from importlib import metadata

import torch

from kernelindex_kit.harness.flags import Flags
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment, Software
from kernelindex_kit.records.measurement import Cache

Call = Callable[[], object]

# What KernelBench writes to flush a GPU's cache.
MOST_FLUSH_BYTES = 256 << 20


class Device(ABC):
    torch_device: torch.device
    # How much of an output the candidate hands to the judge at a time.
    window_bytes: int
    flush_bytes = MOST_FLUSH_BYTES

    def __init__(self, cache: Cache) -> None:
        self._flushes = cache == "flushed"

    @abstractmethod
    def environment(self) -> ExecutionEnvironment: ...

    @abstractmethod
    def allocate_shared(self, size: int) -> tuple[int, int]:
        """A file descriptor for at least `size` bytes of the device's memory, and their real number."""

    @abstractmethod
    def map_shared(self, descriptor: int, size: int) -> torch.Tensor:
        """Those bytes as a tensor, in any process that holds the descriptor."""

    @abstractmethod
    def reach_mailbox(self, memory: mmap.mmap, hosts_flags: Flags) -> tuple[torch.Tensor, Flags]:
        """The host's memory as a tensor on this device, and the flags in it as this device's work meets them."""

    def wake(self) -> None:  # noqa: B027
        """Get ready for a call that the candidate times without `time`. Only a CPU needs that."""

    @abstractmethod
    def time(self, before: Call, call: Call, after: Call) -> int:
        """Nanoseconds that `call` takes, in the candidate. The other two run right beside it, off the clock."""

    @abstractmethod
    def time_alone(self, call: Call) -> int:
        """The same measure for a call in the judge, whose inputs nobody has flushed from the cache yet."""

    @abstractmethod
    def busy_time(self, before: Call, call: Call, after: Call, usual_ns: int) -> int:
        """Nanoseconds of `call` in which the device is at work."""

    def flush(self) -> None:
        """Push everything else out of the device's cache, unless the protocol wants it warm."""
        if self._flushes:
            self._scratch.fill_(1)

    @abstractmethod
    def synchronize(self) -> None: ...

    @abstractmethod
    def release(self) -> None:
        """Give unused memory back, for the other process."""

    @abstractmethod
    def is_short_of_memory(self) -> bool: ...

    @abstractmethod
    def telemetry(self) -> dict[str, str]: ...

    @abstractmethod
    def require_idle(self) -> None:
        """Raise `RunnerTrouble` if another program is using the device."""

    @cached_property
    def _scratch(self) -> torch.Tensor:
        return torch.empty(self.flush_bytes // 8, dtype=torch.int64, device=self.torch_device)


def nothing() -> None:
    """For a call that has no handshake around it."""


def software() -> Software:
    libraries = {"python": platform.python_version()}
    for name in ("numpy", "triton"):
        with suppress(metadata.PackageNotFoundError):
            libraries[name] = metadata.version(name)
    return {
        "operatingSystem": platform.freedesktop_os_release()["PRETTY_NAME"],
        "kernel": platform.release(),
        "framework": {"name": "pytorch", "version": str(torch.__version__)},
        "libraries": libraries,
    }
