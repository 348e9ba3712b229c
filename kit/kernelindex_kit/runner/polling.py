"""Learning of jobs by asking the index over HTTP, for a runner that has no route to its broker."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from time import monotonic
from uuid import UUID

from kernelindex_kit.records.enrolment import LEAST_SECONDS_BETWEEN_POLLS
from kernelindex_kit.runner.index import IndexTrouble, Refused
from kernelindex_kit.runner.worker import Worker

log = logging.getLogger(__name__)

SHORTEST_WAIT = 1.1 * LEAST_SECONDS_BETWEEN_POLLS
LONGEST_WAIT = 5
LONGEST_WAIT_IN_TROUBLE = 30
# A machine that has broken would otherwise fail its way through the whole queue.
FAILURES_BEFORE_A_REST = 3
REST_SECONDS = 600


class Poller:
    def __init__(self, worker: Worker, *, hardware: str, trusted_only: bool) -> None:
        self._worker = worker
        self._about_the_machine = {"hardware": hardware, "trustedOnly": trusted_only}
        self._last_news = ""

    def poll(self) -> None:
        """Until the worker is stopped. Raises `Refused` if the index will not have this runner any more."""
        wait = 0.0
        with self._worker.at_work(beats_between_jobs=False):
            while not self._worker.stopping.wait(wait):
                try:
                    job_id = self._next_job()
                except IndexTrouble as trouble:
                    if _is_final(trouble):
                        raise
                    self._tell(f"Will keep trying: {trouble}")
                    wait = _longer(wait, most=LONGEST_WAIT_IN_TROUBLE)
                    continue
                # The waits start short, because the index queues more work just after it has taken a result.
                wait = self._run(job_id) if job_id else _longer(wait, most=LONGEST_WAIT)

    def _next_job(self) -> UUID | None:
        standing_by = self._worker.is_standing_by()
        reply = self._worker.index.post("poll", {**self._about_the_machine, "standingBy": standing_by})
        if reply["job"]:
            return UUID(reply["job"])
        if reply["paused"]:
            self._tell("The index's admin has paused this runner.")
        elif standing_by:
            self._tell("Standing by until the GPU has been idle for a while.")
        else:
            self._tell("Waiting for a job.")
        return None

    def _run(self, job_id: UUID) -> float:
        """Gives the seconds to wait afterwards."""
        next_poll_at = monotonic() + SHORTEST_WAIT
        failures_before = self._worker.failures_in_a_row
        self._last_news = ""
        try:
            self._worker.run(job_id)
        except Exception:
            # As under Celery, one job's fault does not end the runner.
            log.exception("Job %s broke the runner", job_id)
        failures = self._worker.failures_in_a_row
        if failures > failures_before and failures >= FAILURES_BEFORE_A_REST:
            self._tell(f"{failures} jobs in a row have failed, so the next is in {REST_SECONDS // 60} minutes.")
            return REST_SECONDS
        return max(0, next_poll_at - monotonic())

    def _tell(self, news: str) -> None:
        """Once, and not at every poll."""
        if news != self._last_news:
            log.info("%s", news)
        self._last_news = news


def _is_final(trouble: IndexTrouble) -> bool:
    """A 401 means that a clock is wrong, which it often is for a moment after a boot."""
    return isinstance(trouble, Refused) and trouble.status != HTTPStatus.UNAUTHORIZED


def _longer(wait: float, *, most: float) -> float:
    return min(max(2 * wait, SHORTEST_WAIT), most)


@contextmanager
def stopped_by_signals(worker: Worker) -> Iterator[None]:
    """The first signal lets the worker hand its job back. A second ends the process at once."""
    # `nohup` ignores the hangup, and a shell ignores Ctrl-C for what it runs in the background.
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    usual = {number: signal.getsignal(number) for number in endings if signal.getsignal(number) != signal.SIG_IGN}

    def restore() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def stop(*_: object) -> None:
        restore()
        worker.stopping.set()

    for number in usual:
        signal.signal(number, stop)
    try:
        yield
    finally:
        restore()
