"""A launcher's process: it loads PyTorch once, and forks the judge, or the candidate, of one job after another.

It never reads a job and never touches the device. Its arguments are the role, and a limit on threads. Standard input
is a socket, on which the supervisor sends an `Order` with the job's descriptors, and later a word to stop that job.
"""

import gc
import json
import os
import resource
import signal
import socket
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import psutil

from kernelindex_kit.harness import linux
from kernelindex_kit.harness.isolation import isolate
from kernelindex_kit.harness.killing import kill_until
from kernelindex_kit.harness.messages import ENDED, KILLED_CODES, LONGEST_MESSAGE, WAS_KILLED, Order

_SET_SIGNAL_ON_PARENTS_DEATH, _ADOPT_ORPHANS = 1, 36
_MOST_DESCRIPTORS = 4

# The judge's or the candidate's `main`. It takes the job, and then the descriptors that are its own.
Role = Callable[..., None]


def main(role_name: str, most_threads: int) -> None:
    _limit_this_process(most_threads)
    role = _load(role_name)
    supervisor = socket.socket(fileno=sys.stdin.fileno())
    while True:
        message, descriptors, _, _ = socket.recv_fds(supervisor, LONGEST_MESSAGE, _MOST_DESCRIPTORS)
        if not message:
            return
        # The only other threads are NumPy's, which it stops for a fork.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if not child:
            _do_job(role, json.loads(message), descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        supervisor.recv(LONGEST_MESSAGE)
        answer = WAS_KILLED if _was_killed(child) else ENDED
        _end_all_descendants()
        supervisor.send(answer)


def _load(role_name: str) -> Role:
    """PyTorch's objects are kept from the garbage collector, which would otherwise copy their pages in every fork."""
    gc.disable()
    role: Role = import_module(f"kernelindex_kit.harness.{role_name}").main
    gc.freeze()
    gc.enable()
    return role


def _limit_this_process(most_threads: int) -> None:
    # Without a sandbox, these two keep every descendant where it can be found and ended.
    linux.call("prctl", _SET_SIGNAL_ON_PARENTS_DEATH, signal.SIGKILL, 0, 0, 0)
    linux.call("prctl", _ADOPT_ORPHANS, 1, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if most_threads:
        _, ceiling = resource.getrlimit(resource.RLIMIT_NPROC)
        if ceiling != resource.RLIM_INFINITY:
            most_threads = min(most_threads, ceiling)
        resource.setrlimit(resource.RLIMIT_NPROC, (most_threads, most_threads))


def _do_job(role: Role, order: Order, descriptors: list[int]) -> NoReturn:
    job_file, log, *own = descriptors
    try:
        _leave_the_launcher(log)
        if order["isolate_showing"] is not None:
            isolate(order["isolate_showing"])
        _move_home(order["home"])
        for descriptor in own:
            os.set_inheritable(descriptor, False)
        with os.fdopen(job_file) as file:
            job = json.load(file)
        role(job, *own)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _leave_the_launcher(log: int) -> None:
    """The job gives up the launcher's socket and output, and its process group, which a signal could reach."""
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, sys.stdin.fileno())
    os.dup2(log, sys.stdout.fileno())
    os.dup2(log, sys.stderr.fileno())
    os.close(nothing)
    os.close(log)
    os.setsid()
    linux.call("prctl", _SET_SIGNAL_ON_PARENTS_DEATH, signal.SIGKILL, 0, 0, 0)
    # If memory runs out before the supervisor notices, Linux ends this process and not the worker.
    Path("/proc/self/oom_score_adj").write_text("1000")


def _move_home(home: str) -> None:
    os.chdir(home)
    os.environ["HOME"] = home
    os.environ["TMPDIR"] = home
    tempfile.tempdir = home


def _was_killed(child: int) -> bool:
    ended, status = os.waitpid(child, os.WNOHANG)
    return ended == child and os.waitstatus_to_exitcode(status) in KILLED_CODES


def _end_all_descendants() -> None:
    """Orphans become this process's children, so once it has no child, nothing of the job is left."""
    kill_until(_reap_children, lambda: psutil.Process().children(recursive=True))


def _reap_children() -> bool:
    """True if none is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return True
    return False


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
