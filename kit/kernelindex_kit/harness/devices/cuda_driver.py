"""The parts of CUDA's driver API that PyTorch does not expose.

Memory is shared by file descriptor, which crosses namespaces and shows the other process one allocation. PyTorch's own
sharing needs a common /dev/shm, and hands over a whole block of its allocator, expected outputs and all.
"""

import ctypes
import math
import mmap
import weakref
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from functools import cache

from kernelindex_kit.harness.flags import CANDIDATES_WORD, JUDGES_WORD
from kernelindex_kit.harness.task import RunnerTrouble

_PINNED = _POSIX_FILE_DESCRIPTOR = _ON_DEVICE = 1
_READ_WRITE = 3
_MINIMUM_GRANULARITY = 0
_NO_FLAGS = c_uint64(0)
_EVENT_WITHOUT_TIMING = 2
_MAP_FOR_THE_DEVICE = 2
_AT_LEAST = _AFTER_EARLIER_WRITES = 0
_WORD_BYTES = 4


class _Location(ctypes.Structure):
    _fields_ = [("type", c_int), ("id", c_int)]


class _AllocationProperties(ctypes.Structure):
    _fields_ = [("type", c_int), ("handles", c_int), ("location", _Location), ("win32", c_void_p), ("flags", c_uint64)]


class _Access(ctypes.Structure):
    _fields_ = [("location", _Location), ("flags", c_int)]


@cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(function: str, *arguments: object) -> None:
    if code := getattr(_driver(), function)(*arguments):
        cause = c_char_p()
        _driver().cuGetErrorString(code, byref(cause))
        raise RunnerTrouble(f"The CUDA driver refused {function}: {(cause.value or b'').decode()} ({code}).")


def reset_persisting_cache() -> None:
    """Lines that a kernel marked as persisting would outlast a flush. A card that has none refuses, harmlessly."""
    _driver().cuCtxResetPersistingL2Cache()


class StreamJoin:
    """Calling it makes one stream wait, on the device, for all the work that any stream of this process has queued."""

    def __init__(self, stream: int) -> None:
        if not hasattr(_driver(), "cuCtxRecordEvent"):
            raise RunnerTrouble("The NVIDIA driver is too old. The harness needs version 555 (CUDA 12.5) or later.")
        self._stream = c_void_p(stream)
        self._context = c_void_p()
        self._event = c_void_p()
        _call("cuCtxGetCurrent", byref(self._context))
        _call("cuEventCreate", byref(self._event), _EVENT_WITHOUT_TIMING)

    def __call__(self) -> None:
        # These fail only after a fault of the kernel's own, which PyTorch reports at the next synchronisation.
        _driver().cuCtxRecordEvent(self._context, self._event)
        _driver().cuStreamWaitEvent(self._stream, self._event, 0)


def allocate(index: int, size: int) -> tuple[int, int]:
    properties = _AllocationProperties(_PINNED, _POSIX_FILE_DESCRIPTOR, _Location(_ON_DEVICE, index))
    granule, handle, descriptor = c_size_t(), c_uint64(), c_int()
    _call("cuMemGetAllocationGranularity", byref(granule), byref(properties), _MINIMUM_GRANULARITY)
    size = math.ceil(size / granule.value) * granule.value
    _call("cuMemCreate", byref(handle), c_size_t(size), byref(properties), _NO_FLAGS)
    _call("cuMemExportToShareableHandle", byref(descriptor), handle, _POSIX_FILE_DESCRIPTOR, _NO_FLAGS)
    # The descriptor keeps the memory alive, and after it each mapping does.
    _call("cuMemRelease", handle)
    return descriptor.value, size


class Mapping:
    """Shared memory in the form that `torch.as_tensor` takes. The tensor keeps it mapped."""

    def __init__(self, index: int, descriptor: int, size: int) -> None:
        handle, address, length = c_uint64(), c_uint64(), c_size_t(size)
        access = _Access(_Location(_ON_DEVICE, index), _READ_WRITE)
        _call("cuMemImportFromShareableHandle", byref(handle), c_void_p(descriptor), _POSIX_FILE_DESCRIPTOR)
        _call("cuMemAddressReserve", byref(address), length, c_size_t(0), c_uint64(0), _NO_FLAGS)
        _call("cuMemMap", address, length, c_size_t(0), handle, _NO_FLAGS)
        _call("cuMemRelease", handle)
        _call("cuMemSetAccess", address, length, byref(access), c_size_t(1))
        weakref.finalize(self, _unmap, address, length)
        self.__cuda_array_interface__ = _bytes_at(address.value, size)


class HostMapping:
    """The host's memory, which the GPU then reads and writes over its bus, in the form that `torch.as_tensor` takes."""

    def __init__(self, memory: mmap.mmap) -> None:
        on_host = c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
        on_device = c_uint64()
        _call("cuMemHostRegister_v2", on_host, c_size_t(len(memory)), _MAP_FOR_THE_DEVICE)
        _call("cuMemHostGetDevicePointer_v2", byref(on_device), on_host, 0)
        weakref.finalize(self, _unregister, on_host, memory)
        self.address = on_device.value
        self.__cuda_array_interface__ = _bytes_at(self.address, len(memory))


class StreamFlags:
    """The candidate's flags, posted and awaited by a stream while the host goes on launching."""

    def __init__(self, stream: int, mapping: HostMapping) -> None:
        self._stream = c_void_p(stream)
        self._own = c_uint64(mapping.address + _WORD_BYTES * CANDIDATES_WORD)
        self._judges = c_uint64(mapping.address + _WORD_BYTES * JUDGES_WORD)
        # Here a refusal is the machine's fault. Later it can only follow a fault of the kernel's own.
        _call("cuStreamWaitValue32_v2", self._stream, self._judges, 0, _AT_LEAST)

    def post(self, step: int) -> None:
        _driver().cuStreamWriteValue32_v2(self._stream, self._own, step, _AFTER_EARLIER_WRITES)

    def wait(self, step: int) -> None:
        _driver().cuStreamWaitValue32_v2(self._stream, self._judges, step, _AT_LEAST)


def _bytes_at(address: int, size: int) -> dict[str, object]:
    return {"shape": (size,), "typestr": "|u1", "data": (address, False), "version": 2}


def _unregister(on_host: c_void_p, memory: mmap.mmap) -> None:
    """Being passed `memory` has kept it mapped until now."""
    _driver().cuMemHostUnregister(on_host)


def _unmap(address: c_uint64, length: c_size_t) -> None:
    _driver().cuMemUnmap(address, length)
    _driver().cuMemAddressFree(address, length)
