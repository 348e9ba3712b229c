"""Learning of jobs from the index's broker, as a Celery worker on the queue of one hardware class."""

from uuid import UUID

from celery import Celery
from celery.signals import worker_shutting_down

from kernelindex_kit.broker.settings import broker_settings
from kernelindex_kit.records.job import RUN_JOB, queue_of
from kernelindex_kit.runner.worker import Worker


def listen(worker: Worker, *, broker: str, hardware: str) -> None:
    """Until Ctrl-C or SIGTERM."""
    queue = queue_of(hardware)
    settings = broker_settings(broker)
    # Every key that it touches then starts with its queue's name, so that one ACL pattern covers them.
    settings["broker_transport_options"] |= {
        name: f"{queue}.{name}" for name in ("unacked_key", "unacked_index_key", "unacked_mutex_key")
    }
    app = Celery("runner", fixups=[], set_as_current=False)
    app.conf.update(settings, task_default_queue=queue, worker_hijack_root_logger=False)

    @app.task(name=RUN_JOB)
    def run_job(job_id: str) -> None:
        # The index's sweep sends a message again for a job that nobody took.
        if not worker.is_standing_by():
            worker.run(UUID(job_id))

    worker_shutting_down.connect(lambda **_: worker.stopping.set(), weak=False)
    quiet = ("--without-mingle", "--without-gossip", "--without-heartbeat")
    with worker.at_work(beats_between_jobs=True):
        app.worker_main(["--quiet", "worker", "--pool", "solo", *quiet])
