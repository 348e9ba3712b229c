"""The supervisor's side of a launcher: starting it, giving it jobs, and ending it with all that it started."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

from kernelindex_kit.harness.killing import kill_until
from kernelindex_kit.harness.messages import ENDED, KILLED_CODES, LONGEST_MESSAGE, STOP, WAS_KILLED, Order
from kernelindex_kit.harness.sandbox import child_variables

# This limit stops a fork bomb before the supervisor notices it. In a sandbox, Linux counts only the sandbox's threads.
_MOST_THREADS = 4096
_DYING_SECONDS = 10
# Idle threads of the judge would otherwise spin on the cores that the candidate is timed on.
_VARIABLES_BY_ROLE = {"judge": {"OMP_WAIT_POLICY": "PASSIVE"}, "candidate": {}}


class Launcher:
    def __init__(self, role: str, sandbox: Sequence[str]) -> None:
        """`sandbox` is the command that confines it, or empty."""
        self._seen: set[psutil.Process] = set()
        # It has no job, and has said that nothing is left of its last.
        self.is_clean = True
        home = "/tmp" if sandbox else tempfile.gettempdir()
        most_threads = _MOST_THREADS if sandbox else 0
        python = [sys.executable, "-P", "-m", "kernelindex_kit.harness.launcher_process"]
        self._socket, its_socket = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.settimeout(_DYING_SECONDS)
        self._output, its_output = os.pipe()
        os.set_blocking(self._output, False)
        with its_socket, os.fdopen(its_output, "wb") as output:
            self._process = subprocess.Popen(
                [*sandbox, *python, role, str(most_threads)],
                stdin=its_socket.fileno(),
                stdout=output,
                stderr=output,
                cwd="/",
                env=child_variables(home) | _VARIABLES_BY_ROLE[role],
                start_new_session=True,
            )

    @property
    def is_ready(self) -> bool:
        return self.is_clean and self._process.poll() is None

    def start_job(self, order: Order, descriptors: Sequence[int]) -> None:
        """If the launcher has died, the descriptors close, and that is how the supervisor finds out."""
        self.is_clean = False
        with suppress(ConnectionError):
            socket.send_fds(self._socket, [json.dumps(order).encode()], descriptors)

    def stop_job(self) -> bool:
        """Ends the job's processes. True if the system had killed the first of them, or the launcher, before."""
        answer = b""
        with suppress(ConnectionError, TimeoutError):
            self._socket.send(STOP)
            answer = self._socket.recv(LONGEST_MESSAGE)
        self.is_clean = answer in (ENDED, WAS_KILLED)
        return answer == WAS_KILLED or self._process.poll() in KILLED_CODES

    def printed(self) -> str:
        """What the launcher itself has printed, which says why it could not load PyTorch."""
        try:
            return os.read(self._output, LONGEST_MESSAGE).decode(errors="replace")
        except BlockingIOError:
            return ""

    def living(self) -> list[psutil.Process]:
        if self._process.poll() is None:
            with suppress(psutil.Error):
                root = psutil.Process(self._process.pid)
                self._seen |= {root, *root.children(recursive=True)}
        self._seen = set(filter(_is_alive, self._seen))
        return list(self._seen)

    def close(self) -> None:
        deadline = time.monotonic() + _DYING_SECONDS
        kill_until(lambda: not self.living() or time.monotonic() > deadline, self.living)
        # One whose main thread has ended looks dead while its other threads run on.
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_DYING_SECONDS)
        self._socket.close()
        os.close(self._output)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
