"""Linux's own calls, through libc. Portable builds of Python, such as conda's and uv's, leave them out of `os`."""

import ctypes
import fcntl
import os

_CLOSE_ON_EXEC, _ALLOW_SEALING = 1, 2
_ADD_SEALS = 1033
_SEAL_SEALS, _SEAL_SHRINKING, _SEAL_GROWING = 1, 2, 4

_libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> int:
    """Raises `OSError` as `os` would. Integers are passed at full width, since some of these calls are variadic."""
    widened = [ctypes.c_long(argument) if isinstance(argument, int) else argument for argument in arguments]
    result: int = getattr(_libc, function)(*widened)
    if result == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}")
    return result


def memory_file(size: int) -> int:
    """The descriptor of a file in memory whose size nobody can change."""
    descriptor = call("memfd_create", b"kernelindex", _CLOSE_ON_EXEC | _ALLOW_SEALING)
    os.ftruncate(descriptor, size)
    fcntl.fcntl(descriptor, _ADD_SEALS, _SEAL_SHRINKING | _SEAL_GROWING | _SEAL_SEALS)
    return descriptor
