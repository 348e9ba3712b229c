"""A runner at work: it claims a job, keeps its lease, and posts its result.

`listening` and `polling` are the two ways in which it learns a job's id. From there on, both take this one path.
"""

import argparse
import logging
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple
from uuid import UUID

from kernelindex_kit.harness import Batch, Cancelled, RunnerTrouble
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.job import Job, parse_job
from kernelindex_kit.records.signed_result import sign_result
from kernelindex_kit.runner.index import Index, IndexTrouble, Refused
from kernelindex_kit.runner.jobs import task_of
from kernelindex_kit.runner.lent_card import LentCard

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5
DELIVERY_ATTEMPTS = 60
# A job whose own processes pass for the owner's would otherwise be taken and handed back for ever.
MOST_FALSE_ALARMS = 3


class _Lease(NamedTuple):
    """All that is known of a job that cannot be read."""

    id: str
    nonce: str


class Worker:
    def __init__(self, index: Index, args: argparse.Namespace, *, card: LentCard | None, may_unconfine: bool) -> None:
        """With `card`, it gives way to the owner's work. With `may_unconfine`, trusted code needs no sandbox."""
        self.index = index
        self.stopping = threading.Event()
        self.failures_in_a_row = 0
        self._args = args
        self._card = card
        self._may_unconfine = may_unconfine
        self._batch = Batch()
        # The nonces of the lease in hand, and of the last one that the index took back.
        self._lease = ""
        self._lost = ""
        # The job that is downloading. Its nonce comes with it, and its lease has begun to run already.
        self._claiming: UUID | None = None
        self._false_alarms: Counter[str] = Counter()

    @contextmanager
    def at_work(self, *, beats_between_jobs: bool) -> Iterator[None]:
        ended = threading.Event()
        threading.Thread(target=self._beat_until, args=(ended, beats_between_jobs), daemon=True).start()
        try:
            with closing(self._batch):
                yield
        finally:
            ended.set()

    def is_standing_by(self) -> bool:
        return bool(self._card and not self._card.is_free())

    def run(self, job_id: UUID) -> None:
        try:
            document = self._claim(job_id)
        except IndexTrouble as trouble:
            log.info("Left job %s: %s", job_id, trouble)
            return
        try:
            job = parse_job(document)
        except RecordError as error:
            reason = f"The runner cannot read this job. Its kit may be older than the index. {error}"
            self._give_up(_Lease(str(job_id), document.get("nonce", "")), reason)
            return
        log.info("Measuring %r for job %s", job.claim.run.title, job.id)
        self._lease = job.nonce
        try:
            reply = self._deliver("results", self._measure(job))
            log.info("Job %s: %s", job.id, reply["verdict"])
            self.failures_in_a_row = 0
        except (Cancelled, IndexTrouble, RunnerTrouble) as cause:
            self._leave(job, cause)
        except Exception as error:
            # The reason is public, and an unforeseen message could hold anything.
            self._give_up(job, f"The runner broke with {type(error).__name__}. Its log has the details.")
            raise
        finally:
            self._lease = ""

    def _claim(self, job_id: UUID) -> Any:
        self._claiming = job_id
        try:
            return self.index.post(f"jobs/{job_id}/claim", {})
        finally:
            self._claiming = None

    def _measure(self, job: Job) -> dict[str, Any]:
        task = task_of(
            job.claim,
            self._args,
            trusted=job.trusted and self._may_unconfine,
            hidden=(self._args.key,),
            cancelled=lambda: self._lost == job.nonce or self._must_make_way(),
        )
        if self._card:
            with self._card.borrowed():
                measurement = self._batch.measure(task)
        else:
            measurement = self._batch.measure(task)
        # A shutdown's signal, or the owner's use of memory, can end a kernel that did nothing wrong.
        if measurement["status"] != "passed" and (self.stopping.is_set() or self._is_card_taken()):
            raise Cancelled
        return sign_result(job, measurement, self.index.key)

    def _must_make_way(self) -> bool:
        return self.stopping.is_set() or bool(self._card and self._card.is_wanted_back())

    def _is_card_taken(self) -> bool:
        return bool(self._card and self._card.is_taken())

    def _leave(self, job: Job, cause: Exception) -> None:
        """For a job that gave no result. Its processes are gone by now."""
        if self._lost == job.nonce:
            log.info("Stopped job %s, which the index has taken back", job.id)
        elif self.stopping.is_set():
            self._hand_back(job, "the runner is stopping")
        elif self._is_card_taken():
            self._hand_back(job, "another program wants the GPU")
        elif not isinstance(cause, Cancelled):
            self._give_up(job, str(cause))
        elif self._false_alarms[job.id] < MOST_FALSE_ALARMS:
            self._false_alarms[job.id] += 1
            self._hand_back(job, "another program used the GPU for a moment")
        else:
            self._give_up(job, "Each time that this job ran, another process appeared on the GPU and ended with it.")

    def _hand_back(self, job: Job, why: str) -> None:
        log.info("Stopped job %s, and handing it back: %s", job.id, why)
        self._end_lease(job, "hand-back", {})

    def _give_up(self, job: Job | _Lease, reason: str) -> None:
        log.warning("Job %s failed: %s", job.id, reason)
        self.failures_in_a_row += 1
        self._end_lease(job, "failure", {"reason": reason[:2000]})

    def _end_lease(self, job: Job | _Lease, how: str, details: dict[str, str]) -> None:
        try:
            self._deliver(f"jobs/{job.id}/{how}", {"nonce": job.nonce, **details})
        except IndexTrouble as trouble:
            log.warning("The index did not take job %s back: %s", job.id, trouble)

    def _deliver(self, endpoint: str, document: Any) -> Any:
        """A measurement may have taken many minutes, so it outwaits a restart of the index."""
        for _ in range(DELIVERY_ATTEMPTS - 1):
            if self.stopping.is_set():
                break
            try:
                return self.index.post(endpoint, document)
            except Refused:
                raise
            except IndexTrouble as trouble:
                log.warning("Will try again: %s", trouble)
                self.stopping.wait(HEARTBEAT_SECONDS)
        return self.index.post(endpoint, document)

    def _beat_until(self, ended: threading.Event, between_jobs: bool) -> None:
        while not ended.is_set():
            if nonce := self._lease:
                self._beat(nonce, standing_by=False)
            elif job_id := self._claiming:
                self._beat_while_claiming(job_id)
            elif between_jobs:
                self._beat("", standing_by=self.is_standing_by())
            ended.wait(HEARTBEAT_SECONDS)

    def _beat_while_claiming(self, job_id: UUID) -> None:
        try:
            self.index.post("heartbeat", {"claiming": job_id})
        except IndexTrouble as trouble:
            log.warning("Heartbeat: %s", trouble)

    def _beat(self, nonce: str, *, standing_by: bool) -> None:
        try:
            if not self.index.post("heartbeat", {"nonce": nonce, "standingBy": standing_by})["holdsLease"]:
                self._lost = nonce
        except IndexTrouble as trouble:
            log.warning("Heartbeat: %s", trouble)
            if isinstance(trouble, Refused):
                self._lost = nonce
