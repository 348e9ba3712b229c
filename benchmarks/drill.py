"""The fault drill: readers and writers stay busy while each part of the index is killed in turn."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from benchmarks.crowd import BROKEN, WRITERS, Crowd
from benchmarks.report import Report
from benchmarks.site import Site, empty_site
from tests.servers import wait_for

READERS = 32
PHASE_SECONDS = 4

CALM = "calm"
WEB_KILLED = "web process killed"
WORKER_KILLED = "worker killed"
REDIS_KILLED = "Redis killed"
POSTGRES_AWAY = "PostgreSQL away"
# The status that a reader should get in each phase.
EXPECTED_STATUS = {CALM: 200, WEB_KILLED: 200, WORKER_KILLED: 200, REDIS_KILLED: 200, POSTGRES_AWAY: 503}


def run(export: Path, report: Report) -> None:
    report.section(f"Fault drill: {READERS} readers and {WRITERS} writers")
    with empty_site(on_postgres=True) as site:
        site.command("ingest", export)
        site.serve("--only", "web")
        pages = [f"/runs/{run}" for run in site.visits.crowd_runs]
        crowd = Crowd(site, pages, phase=CALM)
        with crowd.at_work(READERS):
            _break_things(site, crowd)
        _report(site, crowd, report)


@contextmanager
def _entering(crowd: Crowd, phase: str) -> Iterator[None]:
    """The body causes the fault. Reads that are sent meanwhile count for no phase."""
    crowd.phase = "changing"
    yield
    crowd.phase = phase
    time.sleep(PHASE_SECONDS)


def _break_things(site: Site, crowd: Crowd) -> None:
    index = site.index
    postgres = site.postgres
    assert postgres
    index.spawn("serve", "--only", "scheduler")
    worker = index.spawn("serve", "--only", "worker")
    time.sleep(2 * PHASE_SECONDS)

    with _entering(crowd, WEB_KILLED):
        _parent, *workers = site.web_processes()
        workers[0].kill()

    with _entering(crowd, WORKER_KILLED):
        for process in psutil.Process(worker.pid).children():
            process.kill()

    with _entering(crowd, REDIS_KILLED):
        index.redis.process.send_signal(signal.SIGKILL)
    index.redis.start()

    with _entering(crowd, POSTGRES_AWAY):
        postgres.stop("immediate")

    with _entering(crowd, CALM):
        postgres.start()
        wait_for(lambda: httpx.get(f"{index.url}/readyz").status_code == 200)


def _report(site: Site, crowd: Crowd, report: Report) -> None:
    crowd.report_writes(report)
    for phase in EXPECTED_STATUS:
        _report_reads(crowd, phase, report)
    slowest = max(read.seconds for read in crowd.reads if read.phase == POSTGRES_AWAY)
    report.row("slowest 503", slowest, "s", target=1)
    report.row("exit status of `audit`", site.index.manage("audit", check=False).returncode, target=0)


def _report_reads(crowd: Crowd, phase: str, report: Report) -> None:
    expected = EXPECTED_STATUS[phase]
    accepted = {expected}
    if phase == WEB_KILLED:
        # Each reader of a killed process loses its connection.
        accepted.add(BROKEN)
    reads = [read for read in crowd.reads if read.phase == phase]
    wrong = [read for read in reads if read.status not in accepted]
    # A phase in which no read finished has missed its target too.
    faults = len(wrong) if reads else 1
    report.row(f"{phase}: of {len(reads):,} reads, those not answered {expected}", faults, target=0)
