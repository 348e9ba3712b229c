"""Measuring one task, or many in turn."""

import tempfile
from contextlib import closing
from functools import cached_property

from kernelindex_kit.harness.job import Job, job_of
from kernelindex_kit.harness.launcher import Launcher
from kernelindex_kit.harness.messages import Order
from kernelindex_kit.harness.processes import Processes
from kernelindex_kit.harness.sandbox import can_isolate_jobs, sandbox_command, sandbox_problem, visible_paths
from kernelindex_kit.harness.supervisor import supervise
from kernelindex_kit.harness.task import RunnerTrouble, Task
from kernelindex_kit.records.measurement import Measurement


def measure(task: Task) -> Measurement:
    """Raises `RunnerTrouble` or `Cancelled`. Whatever the kernel does wrong is a status in the measurement."""
    with closing(Batch(reuse=False)) as batch:
        return batch.measure(task)


class Batch:
    """Loading PyTorch takes seconds, so two launchers load it once, and fork each task's judge and candidate.

    A task then gets namespaces of its own inside the launcher's sandbox. Where the machine does not allow those, or
    without `reuse`, every task gets new launchers in new sandboxes.
    """

    def __init__(self, *, reuse: bool = True) -> None:
        self._reuse = reuse
        self._launchers: list[Launcher] = []
        # The command that confines the launchers. It is empty when nothing does.
        self._sandbox: list[str] = []
        self._sandbox_has_worked = False

    def measure(self, task: Task) -> Measurement:
        job = job_of(task)
        sandbox = self._sandbox_for(task, job)
        may_be_reused = self._isolates_jobs if sandbox else self._reuse
        with tempfile.TemporaryDirectory(prefix="kernelindex-", ignore_cleanup_errors=True) as folder:
            order: Order = {"home": "/tmp" if sandbox else folder, "isolate_showing": None}
            if sandbox and self._isolates_jobs:
                order["isolate_showing"] = [str(path) for path in visible_paths()]
            try:
                with closing(Processes(job, order, *self._launchers_in(sandbox))) as processes:
                    return supervise(task, job, processes, sandboxed=bool(sandbox))
            finally:
                if not (may_be_reused and self._launchers_are_ready()):
                    self.close()

    def close(self) -> None:
        while self._launchers:
            self._launchers.pop().close()

    def _sandbox_for(self, task: Task, job: Job) -> list[str]:
        """Empty for trusted code that runs unconfined."""
        problem = self._sandbox_problem() if task.sandbox else "it was turned off."
        if not problem:
            return sandbox_command(hidden=task.hidden, gpu=job["device"] != "cpu", isolating=self._isolates_jobs)
        if not task.trusted:
            raise RunnerTrouble(f"Untrusted code needs the sandbox, but {problem}")
        return []

    def _launchers_in(self, sandbox: list[str]) -> list[Launcher]:
        if sandbox != self._sandbox or not self._launchers_are_ready():
            self.close()
            self._sandbox = sandbox
            for role in ("judge", "candidate"):
                self._launchers.append(Launcher(role, sandbox))
        return self._launchers

    def _launchers_are_ready(self) -> bool:
        return bool(self._launchers) and all(launcher.is_ready for launcher in self._launchers)

    def _sandbox_problem(self) -> str:
        """A sandbox that failed is tried again for the next task, since a worker's batch lasts for weeks."""
        problem = "" if self._sandbox_has_worked else sandbox_problem()
        self._sandbox_has_worked = not problem
        return problem

    @cached_property
    def _isolates_jobs(self) -> bool:
        return self._reuse and can_isolate_jobs()
