"""The start of the judge's and the candidate's processes."""

import ctypes
import json
import resource
import signal
import socket
import sys
from pathlib import Path

from kernelindex_kit.harness.job import Job

LONGEST_MESSAGE = 1 << 17
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def start() -> tuple[Job, socket.socket]:
    """The job comes on standard input. The arguments are the socket to the other process and a limit on threads."""
    # Without a sandbox, these two keep every descendant where the supervisor can find and end it.
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # If memory runs out between two looks by the supervisor, the kernel ends this process and not the worker.
    Path("/proc/self/oom_score_adj").write_text("1000")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if threads := int(sys.argv[2]):
        ceiling = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        threads = threads if ceiling == resource.RLIM_INFINITY else min(threads, ceiling)
        resource.setrlimit(resource.RLIMIT_NPROC, (threads, threads))
    channel = socket.socket(fileno=int(sys.argv[1]))
    channel.set_inheritable(False)
    return json.load(sys.stdin), channel
