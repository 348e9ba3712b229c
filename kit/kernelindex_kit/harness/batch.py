"""Measuring one task, or many in turn. Every task gets new processes in new sandboxes."""

import os
from collections import deque
from contextlib import closing
from functools import cached_property

from kernelindex_kit.harness.job import Job, job_of
from kernelindex_kit.harness.processes import Processes
from kernelindex_kit.harness.sandbox import sandbox_command, sandbox_problem
from kernelindex_kit.harness.supervisor import supervise
from kernelindex_kit.harness.task import RunnerTrouble, Task
from kernelindex_kit.records.measurement import Measurement

_MOST_SPARES = 3
# A pair of processes uses two cores while it starts, and as many are left free for each.
_CORES_PER_PAIR = 4


def measure(task: Task) -> Measurement:
    """Raises `RunnerTrouble` or `Cancelled`. Whatever the kernel does wrong is a status in the measurement."""
    with closing(Batch(most_spares=0)) as batch:
        return batch.measure(task)


class Batch:
    """Loading PyTorch takes seconds, so the next tasks' processes start while the GPU works on this one.

    These spares hold no job and no CUDA context until their turn. `close` ends those that were not needed.
    """

    def __init__(self, most_spares: int = _MOST_SPARES) -> None:
        self._most_spares = most_spares
        self._spares: deque[Processes] = deque()

    def measure(self, task: Task) -> Measurement:
        job = job_of(task)
        sandbox = self._sandbox_for(task, job)
        with closing(self._take_processes(sandbox)) as processes:
            while len(self._spares) < self._spares_beside(job):
                self._spares.append(Processes(sandbox))
            return supervise(task, job, processes)

    def close(self) -> None:
        while self._spares:
            self._spares.pop().close()

    def _sandbox_for(self, task: Task, job: Job) -> list[str]:
        """Empty for trusted code that runs unconfined."""
        problem = self._sandbox_problem if task.sandbox else "it was turned off."
        if not problem:
            return sandbox_command(hidden=task.hidden, gpu=job["device"] != "cpu")
        if not task.trusted:
            raise RunnerTrouble(f"Untrusted code needs the sandbox, but {problem}")
        return []

    def _take_processes(self, sandbox: list[str]) -> Processes:
        if self._spares and self._spares[0].sandbox == sandbox:
            return self._spares.popleft()
        self.close()
        return Processes(sandbox)

    def _spares_beside(self, job: Job) -> int:
        if job["device"] == "cpu":
            # They would take the cores on which the kernel is being timed.
            return 0
        pairs = len(os.sched_getaffinity(0)) // _CORES_PER_PAIR
        return min(pairs - 1, self._most_spares)

    @cached_property
    def _sandbox_problem(self) -> str:
        return sandbox_problem()
