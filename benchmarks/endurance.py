"""The second half of the fault drill: what `make run` runs, on real input, under every stress at once."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

import httpx

from benchmarks.crowd import POSTS_EACH, Crowd
from benchmarks.report import Report
from benchmarks.site import Site, empty_site
from benchmarks.synthetic import Synthetic
from kernelindex_kit.policy.sources import EXAMPLES
from tests.servers import ROOT, UPLOAD, stalled, stop, wait_for

READERS = 4
STALLED = 30
# In each round the worker is killed, new clients stall, and the ingest is started again if it has finished.
ROUND_SECONDS = 30
RUNS_A_MINUTE = 5000
EXAMPLE = ROOT / "examples/softmax.py"


def run(export: Path, report: Report, *, kernelbench: Path, minutes: float) -> None:
    report.section(f"Fault drill: {minutes:g} minutes of `make run` under stress")
    with empty_site(on_postgres=False) as site:
        site.command("ingest", export, kernelbench)
        load = _write_load(site, export, minutes)
        site.serve()
        example_run = _start_runner(site)
        stress = Stress(site, load, download=_export_path(site))
        pages = ["/healthz", *chain.from_iterable(site.visits.paths_by_kind.values())]
        crowd = Crowd(site, pages, seconds_between_posts=max(0.5, minutes * 60 / POSTS_EACH))

        with _busy_cores(), crowd.at_work(READERS):
            end = time.monotonic() + 60 * minutes
            with stress.one_round():
                _request_rerun(site, example_run)
            while time.monotonic() < end:
                with stress.one_round():
                    time.sleep(ROUND_SECONDS)
            outcome = _rerun_outcome(site, example_run)
            wait_for(lambda: site.index.part("worker"))

        _report_stress(site, stress, report)
        _report_crowd(crowd, report)
        report.row("exit status of `audit`", site.index.manage("audit", check=False).returncode, target=0)
        report.row("exits of `serve`", site.index.process.poll() is not None, target=0)
        report.row(f"reruns of the example without a verdict ({outcome or 'none'})", outcome is None, target=0)


class Stress:
    """Ingests the file `load`, kills the worker, and stalls uploads and the download of the path `download`."""

    def __init__(self, site: Site, load: Path, download: str) -> None:
        self.index = site.index
        self.load = load
        self.download = download
        self.kills = 0
        self.ingests: list[subprocess.Popen[bytes]] = []

    @contextmanager
    def one_round(self) -> Iterator[None]:
        if not self.ingests or self.ingests[-1].poll() is not None:
            self.ingests.append(self.index.spawn("ingest", self.load))
        worker = wait_for(lambda: self.index.part("worker"))
        worker.kill()
        self.kills += 1
        port = self.index.port
        with stalled(port, f"GET {self.download} HTTP/1.1", STALLED), stalled(port, UPLOAD, STALLED):
            yield


def _report_stress(site: Site, stress: Stress, report: Report) -> None:
    report.row("times that the worker was killed", stress.kills)
    failed = [ingest for ingest in stress.ingests if ingest.wait() != 0]
    report.row(f"of {len(stress.ingests)} ingests, those that failed", len(failed), target=0)
    endings = site.index.log.read_text().count("process ended with status")
    report.row("parts that ended without being killed", endings - stress.kills, target=0)


def _report_crowd(crowd: Crowd, report: Report) -> None:
    unanswered = [read for read in crowd.reads if read.status != 200]
    report.row(f"of {len(crowd.reads):,} reads, those not answered 200", len(unanswered), target=0)
    report.row("slowest read", max(read.seconds for read in crowd.reads), "s")
    crowd.report_writes(report)
    sent_again = [write for write in crowd.writes if write.status == 503]
    report.row("writes that had to be sent again", len(sent_again))
    report.row("slowest write", max(write.seconds for write in crowd.writes), "s", target=10)


def _write_load(site: Site, export: Path, minutes: float) -> Path:
    """A synthetic catalog to ingest throughout the drill."""
    load = site.index.folder / "synthetic.jsonl.zst"
    runs = max(int(minutes * RUNS_A_MINUTE), 10_000)
    Synthetic(export, runs=runs, operations=runs // 20, largest_group=1000).write(load)
    return load


def _export_path(site: Site) -> str:
    """Waits until the index offers its export."""
    pointer = f"{site.index.url}/export/latest.json"
    wait_for(lambda: httpx.get(pointer).is_success, seconds=600)
    download = httpx.get(pointer, timeout=60).json()["url"]
    return httpx.URL(download).path


def _start_runner(site: Site) -> str:
    """Returns the id of the example's run."""
    examples = site.index.folder / "examples"
    examples.mkdir()
    shutil.copy(EXAMPLE, examples)
    runner = site.index.spawn("local_runner", "--examples", examples, "--device", "cpu", "--threads", 1)
    wait_for(lambda: "Serving" in site.index.log.read_text() or runner.poll() is not None, seconds=600)
    return site.index.shell(f"print(Run.objects.get(source={EXAMPLES!r}).pk)")


def _request_rerun(site: Site, run: str) -> None:
    url = f"{site.index.url}/api/v1/runs/{run}/reruns"
    headers = {"Authorization": f"Bearer {site.visits.member_tokens[0]}"}
    wait_for(lambda: httpx.post(url, headers=headers, timeout=60).is_success)


def _rerun_outcome(site: Site, run: str) -> str | None:
    rerun = httpx.get(f"{site.index.url}/api/v1/runs/{run}/reruns", timeout=60).json()["reruns"][0]
    if rerun["verdict"] is None:
        return None
    return rerun["verdict"]["outcome"]


@contextmanager
def _busy_cores() -> Iterator[None]:
    with ExitStack() as spinners:
        for _ in os.sched_getaffinity(0):
            spinner = subprocess.Popen([sys.executable, "-c", "while True: pass"])
            spinners.callback(stop, spinner)
        yield
