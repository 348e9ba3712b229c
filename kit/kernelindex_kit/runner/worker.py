"""A runner at work: it claims the jobs that its queue names, keeps their leases, and posts their results."""

import argparse
import logging
import threading
import time
from contextlib import closing, suppress
from typing import Any
from uuid import UUID

from celery import Celery
from celery.signals import worker_shutting_down

from kernelindex_kit.broker.settings import broker_settings
from kernelindex_kit.harness import Batch, Cancelled, RunnerTrouble
from kernelindex_kit.records.job import RUN_JOB, Job, parse_job, queue_of
from kernelindex_kit.records.signed_result import sign_result
from kernelindex_kit.runner.index import Index, IndexTrouble, Refused
from kernelindex_kit.runner.jobs import task_of

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 5
DELIVERY_ATTEMPTS = 60


class Worker:
    def __init__(self, index: Index, args: argparse.Namespace) -> None:
        self._index = index
        self._args = args
        self._batch = Batch()
        # The nonces of the lease in hand, and of the last one that the index took back.
        self._lease = self._lost = ""
        self._stopping = threading.Event()

    def serve(self, hardware: str) -> None:
        queue = queue_of(hardware)
        settings = broker_settings(self._args.broker)
        # Every key that it touches then starts with its queue's name, so that one ACL pattern covers them.
        settings["broker_transport_options"] |= {
            name: f"{queue}.{name}" for name in ("unacked_key", "unacked_index_key", "unacked_mutex_key")
        }
        app = Celery("runner", fixups=[], set_as_current=False)
        app.conf.update(settings, task_default_queue=queue, worker_hijack_root_logger=False)

        @app.task(name=RUN_JOB)
        def run_job(job_id: str) -> None:
            self._run(UUID(job_id))

        worker_shutting_down.connect(lambda **_: self._stopping.set(), weak=False)
        threading.Thread(target=self._beat, daemon=True).start()
        quiet = ("--without-mingle", "--without-gossip", "--without-heartbeat")
        with closing(self._batch):
            app.worker_main(["--quiet", "worker", "--pool", "solo", *quiet])

    def _run(self, job_id: UUID) -> None:
        try:
            job = parse_job(self._index.post(f"jobs/{job_id}/claim", {}))
        except IndexTrouble as trouble:
            log.info("Left job %s: %s", job_id, trouble)
            return
        log.info("Measuring %r for job %s", job.claim.run.title, job.id)
        self._lease = job.nonce
        try:
            reply = self._deliver("results", self._measure(job))
            log.info("Job %s: %s", job.id, reply["verdict"])
        except Cancelled:
            log.info("Stopped job %s", job.id)
        except (IndexTrouble, RunnerTrouble) as trouble:
            log.warning("Job %s failed: %s", job.id, trouble)
            self._give_up(job, str(trouble))
        except Exception as error:
            # The reason is public, and an unforeseen message could hold anything.
            self._give_up(job, f"The runner broke with {type(error).__name__}. Its log has the details.")
            raise
        finally:
            self._lease = ""

    def _measure(self, job: Job) -> dict[str, Any]:
        task = task_of(
            job.claim,
            self._args,
            trusted=job.trusted,
            hidden=(self._args.key,),
            cancelled=lambda: self._lost == job.nonce or self._stopping.is_set(),
        )
        return sign_result(job, self._batch.measure(task), self._index.key)

    def _give_up(self, job: Job, reason: str) -> None:
        with suppress(IndexTrouble):
            self._deliver(f"jobs/{job.id}/failure", {"nonce": job.nonce, "reason": reason[:2000]})

    def _deliver(self, endpoint: str, document: Any) -> Any:
        """A measurement may have taken many minutes, so it outwaits a restart of the index."""
        for _ in range(DELIVERY_ATTEMPTS - 1):
            try:
                return self._index.post(endpoint, document)
            except Refused:
                raise
            except IndexTrouble as trouble:
                log.warning("Will try again: %s", trouble)
                if self._stopping.wait(HEARTBEAT_SECONDS):
                    break
        return self._index.post(endpoint, document)

    def _beat(self) -> None:
        while True:
            nonce = self._lease
            try:
                if not self._index.post("heartbeat", {"nonce": nonce})["holdsLease"]:
                    self._lost = nonce
            except IndexTrouble as trouble:
                log.warning("Heartbeat: %s", trouble)
                if isinstance(trouble, Refused):
                    self._lost = nonce
            time.sleep(HEARTBEAT_SECONDS)
