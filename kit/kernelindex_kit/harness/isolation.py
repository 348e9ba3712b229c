"""A sandbox for one job, made inside a launcher's sandbox, so that it can leave no process or file for the next.

The job gets processes, IPC objects, `/tmp` and `/dev/shm` of its own, and then loses the capabilities that made them.
Run as a program, this tells by its exit status whether the machine allows that.
"""

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path

from kernelindex_kit.harness import linux
from kernelindex_kit.harness.sandbox import SCRATCH_BYTES, SCRATCH_FOLDERS, host_controls

_NEW_MOUNTS, _NEW_IPC, _NEW_PROCESSES = 0x20000, 0x8000000, 0x20000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC, _REMOUNT = 1, 2, 4, 8, 32
_BIND, _RECURSIVE, _PRIVATE = 1 << 12, 1 << 14, 1 << 18
_PROC_FLAGS = _NO_SUID | _NO_DEVICES | _NO_EXEC
_DROP_FROM_BOUNDING_SET = 24
_CAPABILITY_VERSION_3 = 0x20080522


def isolate(visible: Sequence[str]) -> None:
    """Returns in a new process. Two stay behind to wait for it: the caller, and the first process of its namespace."""
    linux.call("unshare", _NEW_MOUNTS | _NEW_IPC | _NEW_PROCESSES)
    _continue_in_a_child()
    # The caller keeps its capabilities, so the job must not share a process group with it.
    os.setsid()
    _mount("none", "/", flags=_RECURSIVE | _PRIVATE)
    _mount_proc()
    _mount_scratch(visible)
    _drop_capabilities()
    _continue_in_a_child()


def _continue_in_a_child() -> None:
    """The parent ends when the child does. It gives a signal as 128 more than its number, as a shell does."""
    child = os.fork()
    if not child:
        return
    while True:
        ended, status = os.wait()
        if ended == child:
            code = os.waitstatus_to_exitcode(status)
            os._exit(code if code >= 0 else 128 - code)


def _mount_proc() -> None:
    _mount("proc", "/proc", kind="proc", flags=_PROC_FLAGS)
    for path in host_controls():
        _mount(str(path), str(path), flags=_BIND)
        _mount("none", str(path), flags=_BIND | _REMOUNT | _READ_ONLY | _PROC_FLAGS)


def _mount_scratch(visible: Sequence[str]) -> None:
    """Python or its packages may lie under /tmp. Those are shown again, as read-only as they were."""
    covered = [path for path in map(Path, visible) if any(map(path.is_relative_to, SCRATCH_FOLDERS))]
    handles = {path: os.open(path, os.O_PATH) for path in covered}
    for folder in SCRATCH_FOLDERS:
        _mount("tmpfs", folder, kind="tmpfs", flags=_NO_SUID | _NO_DEVICES, options=f"size={SCRATCH_BYTES},mode=755")
    for path, handle in handles.items():
        original = Path(f"/proc/self/fd/{handle}")
        path.parent.mkdir(parents=True, exist_ok=True)
        if original.is_dir():
            path.mkdir()
        else:
            path.touch()
        _mount(str(original), str(path), flags=_BIND | _RECURSIVE)
        os.close(handle)
    # The working folder would otherwise be a way back to the launcher's own /tmp.
    os.chdir("/tmp")


def _drop_capabilities() -> None:
    last = int(Path("/proc/sys/kernel/cap_last_cap").read_text())
    for capability in range(last + 1):
        linux.call("prctl", _DROP_FROM_BOUNDING_SET, capability, 0, 0, 0)
    header = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0)
    empty_sets = (ctypes.c_uint32 * 6)()
    linux.call("capset", header, empty_sets)


def _mount(origin: str, target: str, *, flags: int, kind: str = "", options: str = "") -> None:
    linux.call("mount", os.fsencode(origin), os.fsencode(target), kind.encode(), flags, options.encode() or None)


if __name__ == "__main__":
    isolate(visible=())
