"""The judge's and the candidate's processes, with all that they start."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

import psutil

from kernelindex_kit.harness.job import Job
from kernelindex_kit.harness.sandbox import child_variables

# The kernel's own stop to a fork bomb between two looks. It counts threads, and in a sandbox only the sandbox's.
_MOST_THREADS = 4096
_DYING_SECONDS = 10


class Processes:
    """A pair that does one job and is then killed. It loads PyTorch at once, and waits for `give`.

    `reports` carries the judge's lines, and `log` all that either process prints.
    """

    def __init__(self, sandbox: Sequence[str]) -> None:
        self.sandbox = sandbox
        self._started: list[subprocess.Popen[bytes]] = []
        self._seen: set[psutil.Process] = set()
        self._home = tempfile.TemporaryDirectory(prefix="kernelindex-", ignore_cleanup_errors=True)
        self.reports, reports_end = os.pipe()
        self.log, log_end = os.pipe()
        judges_end, candidates_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._inboxes: list[socket.socket] = []
        try:
            # Idle threads of the judge would otherwise spin on the cores that the candidate is timed on.
            self._start("judge", [judges_end.fileno(), reports_end], log_end, {"OMP_WAIT_POLICY": "PASSIVE"})
            self._start("candidate", [candidates_end.fileno()], log_end, {})
        except BaseException:
            self.close()
            raise
        finally:
            for descriptor in (judges_end.detach(), candidates_end.detach(), reports_end, log_end):
                os.close(descriptor)

    def give(self, job: Job) -> None:
        """Each gets a file of its own. One that has already died is found out by the supervisor."""
        for inbox in self._inboxes:
            with tempfile.TemporaryFile("w+") as file, suppress(ConnectionError):
                json.dump(job, file)
                file.seek(0)
                socket.send_fds(inbox, [b"job"], [file.fileno()])
            inbox.close()

    @property
    def was_killed(self) -> bool:
        """By the kernel, for want of memory. Bubblewrap gives a signal as 128 more than its number."""
        return any(process.poll() in (-9, 128 + 9) for process in self._started)

    def living(self) -> list[psutil.Process]:
        for process in self._started:
            with suppress(psutil.Error):
                if process.poll() is None:
                    root = psutil.Process(process.pid)
                    self._seen |= {root, *root.children(recursive=True)}
        self._seen = set(filter(_is_alive, self._seen))
        return list(self._seen)

    def _kill(self) -> None:
        deadline = time.monotonic() + _DYING_SECONDS
        while (living := self.living()) and time.monotonic() < deadline:
            for process in living:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.01)

    def close(self) -> None:
        self._kill()
        for process in self._started:
            # One whose main thread has ended looks dead while its other threads run on.
            process.kill()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_DYING_SECONDS)
        for inbox in self._inboxes:
            inbox.close()
        os.close(self.reports)
        os.close(self.log)
        self._home.cleanup()

    def _start(self, module: str, descriptors: list[int], log: int, variables: dict[str, str]) -> None:
        home = "/tmp" if self.sandbox else self._home.name
        most_threads = _MOST_THREADS if self.sandbox else 0
        python = [sys.executable, "-P", "-m", f"kernelindex_kit.harness.{module}"]
        inbox, standard_input = socket.socketpair()
        self._inboxes.append(inbox)
        with standard_input:
            process = subprocess.Popen(
                [*self.sandbox, *python, str(most_threads), *map(str, descriptors)],
                stdin=standard_input.fileno(),
                stdout=log,
                stderr=log,
                pass_fds=descriptors,
                cwd=self._home.name,
                env=child_variables(home) | variables,
                start_new_session=True,
            )
        self._started.append(process)


def uses_more_memory(processes: Iterable[psutil.Process], most_bytes: int) -> bool:
    """Resident sizes count shared pages many times, so the slow and exact sum is taken when theirs is over."""
    processes = list(processes)
    return all(sum(_memory(process, exact) for process in processes) > most_bytes for exact in (False, True))


def _memory(process: psutil.Process, exact: bool) -> int:
    try:
        return int(process.memory_full_info().pss if exact else process.memory_info().rss)
    except psutil.AccessDenied:
        return _memory(process, exact=False) if exact else 0
    except psutil.Error:
        return 0


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
