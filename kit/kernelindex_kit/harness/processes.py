"""The judge's and the candidate's processes for one job, with all that they start."""

import json
import os
import socket
import tempfile
from collections.abc import Iterable

import psutil

from kernelindex_kit.harness.job import Job
from kernelindex_kit.harness.launcher import Launcher
from kernelindex_kit.harness.messages import Order


class Processes:
    """`reports` carries the judge's lines, and `log` all that either process prints."""

    def __init__(self, job: Job, order: Order, judge: Launcher, candidate: Launcher) -> None:
        self._launchers = (judge, candidate)
        self.reports, reports_end = os.pipe()
        self.log, log_end = os.pipe()
        judges_end, candidates_end = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        try:
            _start(judge, job, order, [log_end, judges_end.fileno(), reports_end])
            _start(candidate, job, order, [log_end, candidates_end.fileno()])
        finally:
            for descriptor in (judges_end.detach(), candidates_end.detach(), reports_end, log_end):
                os.close(descriptor)

    def living(self) -> list[psutil.Process]:
        return [process for launcher in self._launchers for process in launcher.living()]

    def stop(self) -> bool:
        """True if the system had killed one of the two before, which it does for want of memory."""
        were_killed = [launcher.stop_job() for launcher in self._launchers]
        return any(were_killed)

    def launchers_error(self) -> str:
        """The last line of a launcher's traceback, if one of them could not start."""
        for launcher in self._launchers:
            printed = launcher.printed().strip()
            if "Traceback" in printed:
                return printed.rpartition("\n")[2]
        return ""

    def close(self) -> None:
        os.close(self.reports)
        os.close(self.log)


def _start(launcher: Launcher, job: Job, order: Order, descriptors: list[int]) -> None:
    """Each process gets the job in a file of its own, which the other cannot change."""
    with tempfile.TemporaryFile("w+") as file:
        json.dump(job, file)
        file.seek(0)
        launcher.start_job(order, [file.fileno(), *descriptors])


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
