"""The start of the judge's and the candidate's processes."""

import ctypes
import json
import os
import resource
import signal
import socket
import sys
from pathlib import Path

from kernelindex_kit.harness.job import Job

LONGEST_MESSAGE = 1 << 17
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def start() -> tuple[Job, socket.socket]:
    """Waits for the job. The arguments are a limit on threads, and the socket to the other process."""
    # Without a sandbox, these two keep every descendant where the supervisor can find and end it.
    prctl = ctypes.CDLL(None).prctl
    prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # If memory runs out between two looks by the supervisor, the kernel ends this process and not the worker.
    Path("/proc/self/oom_score_adj").write_text("1000")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if threads := int(sys.argv[1]):
        ceiling = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        threads = threads if ceiling == resource.RLIM_INFINITY else min(threads, ceiling)
        resource.setrlimit(resource.RLIMIT_NPROC, (threads, threads))
    channel = socket.socket(fileno=int(sys.argv[2]))
    channel.set_inheritable(False)
    return _wait_for_job(), channel


def _wait_for_job() -> Job:
    """Standard input is a socket, over which the supervisor passes an open file."""
    with socket.socket(fileno=os.dup(sys.stdin.fileno())) as inbox:
        _, descriptors, _, _ = socket.recv_fds(inbox, LONGEST_MESSAGE, 1)
    if not descriptors:
        sys.exit("The supervisor left without giving a job.")
    with os.fdopen(descriptors[0]) as file:
        job: Job = json.load(file)
    return job
