"""Holds the judge and the candidate to their limits, and makes a measurement of the judge's report."""

import json
import os
import select
from datetime import UTC, datetime
from time import monotonic
from typing import Any

import psutil

from kernelindex_kit.harness.job import Job
from kernelindex_kit.harness.processes import Processes, uses_more_memory
from kernelindex_kit.harness.protocol import protocol_of
from kernelindex_kit.harness.task import Cancelled, RunnerTrouble, Task
from kernelindex_kit.importers.privacy import without_homes
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.run import Status
from kernelindex_kit.records.measurement import LONGEST_LOG, Measurement, parse_measurement

_LOOK_SECONDS = 0.25
_STARTING_SECONDS = 300
_LEAST_FREE_BYTES = 256 << 20
_PIPE_BYTES = 1 << 16


def supervise(task: Task, job: Job, processes: Processes, *, sandboxed: bool) -> Measurement:
    supervisor = _Supervisor(task, processes)
    result = supervisor.result()
    supervisor.stop_processes()
    result["check"]["reason"] = _publishable(result["check"]["reason"])[:2000]
    try:
        return parse_measurement(
            {
                **result,
                "referenceDigest": text_digest(job["reference"]),
                "sourceDigest": text_digest(job["code"]),
                "protocol": protocol_of(job),
                "environment": supervisor.environment,
                "sandboxed": sandboxed,
                "log": supervisor.log,
                "observedAt": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            }
        )
    except RecordError as error:
        raise RunnerTrouble(f"The judge's report is not valid: {error}") from None


class _Supervisor:
    def __init__(self, task: Task, processes: Processes) -> None:
        self._task = task
        self._processes = processes
        self._most_memory = task.limits.memory_bytes or int(0.9 * psutil.virtual_memory().available)
        self._deadline = monotonic() + _STARTING_SECONDS
        self._open = [processes.log, processes.reports]
        self._printed = self._unread = b""
        self._case = -1
        self.environment: Any = None

    @property
    def log(self) -> str:
        return _publishable(self._printed.decode(errors="replace"))[-LONGEST_LOG:]

    def result(self) -> dict[str, Any]:
        while True:
            next_look = monotonic() + _LOOK_SECONDS
            while (wait := next_look - monotonic()) > 0:
                if result := self._read(wait):
                    return result
            if result := self._look():
                return result

    def stop_processes(self) -> None:
        if self._processes.stop():
            raise RunnerTrouble("The system killed a process of the job, most likely for want of memory.")

    def _read(self, wait: float) -> dict[str, Any] | None:
        for pipe in select.select(self._open, [], [], wait)[0]:
            data = os.read(pipe, _PIPE_BYTES)
            if not data:
                self._open.remove(pipe)
            elif pipe == self._processes.log:
                self._printed = (self._printed + data)[-LONGEST_LOG:]
            else:
                self._unread += data
        *lines, self._unread = self._unread.split(b"\n")
        for line in lines:
            match json.loads(line):
                case {"environment": environment} if not self.environment:
                    self.environment = environment
                case {"case": int(case)} if self._case < case:
                    self._case = case
                    self._deadline = monotonic() + self._task.limits.seconds
                case {"trouble": cause}:
                    self.stop_processes()
                    raise RunnerTrouble(_publishable(cause))
                case {"result": dict(result)}:
                    return result
        if self._processes.reports not in self._open:
            self.stop_processes()
            raise self._trouble("The judge's process ended early.")
        return None

    def _look(self) -> dict[str, Any] | None:
        limits = self._task.limits
        if self._task.cancelled():
            raise Cancelled
        living = self._processes.living()
        if len(living) > limits.processes:
            return self._stopped("resource_exceeded", f"It started more than {limits.processes} processes.")
        if uses_more_memory(living, self._most_memory):
            raise RunnerTrouble(f"Out of memory: the job needs more than {self._most_memory / 2**30:.1f} GiB.")
        # Memory can also be filled through files that no process has mapped.
        if psutil.virtual_memory().available < _LEAST_FREE_BYTES:
            raise RunnerTrouble("Out of memory: the machine has next to none left.")
        if monotonic() > self._deadline:
            result = self._stopped("timeout", f"It did not finish in {limits.seconds:g} s.")
            return {**result, "telemetry": limits.time_limit_fact}
        return None

    def _stopped(self, status: Status, reason: str) -> dict[str, Any]:
        if self._case < 0:
            raise self._trouble("The judge did not start.")
        check = {"outcome": "unproven", "reason": reason, "checkedCalls": 0}
        return {"status": status, "check": check, "cases": [], "telemetry": {}}

    def _trouble(self, what_happened: str) -> RunnerTrouble:
        if error := self._processes.launchers_error():
            return RunnerTrouble(f"The harness needs PyTorch and NumPy, and could not load: {_publishable(error)}")
        return RunnerTrouble(f"{what_happened} {self.log[-1000:]}".strip())


def _publishable(text: str) -> str:
    return without_homes(text.replace("\0", ""))
