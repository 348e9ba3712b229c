"""A real index under measurement."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil
import psycopg

from benchmarks.postgres import Postgres
from benchmarks.traffic import Timing, request, timed
from benchmarks.visits import WARM_UP, Visits
from tests.servers import ROOT, Index, embedded_environ

# Enough at once to reach every thread of both web processes.
WARM_UP_CLIENTS = 6
ADMIN_LISTS = (
    "/admin/",
    "/admin/runs/run/",
    "/admin/runs/artifact/",
    "/admin/attestations/report/",
    "/admin/attestations/note/",
    "/admin/reruns/rerun/",
    "/admin/submissions/submission/",
    "/admin/accounts/user/",
)


class CommandCost(NamedTuple):
    seconds: float
    peak_megabytes: float


@dataclass
class Site:
    index: Index
    postgres: Postgres | None
    # Set by `serve`.
    visits: Visits = field(init=False)

    def command(self, *arguments: object) -> CommandCost:
        """Runs a management command. Its cost includes its start-up."""
        command = self.index.command_line(*arguments)
        started = time.perf_counter()
        process = subprocess.Popen(command, env=self.index.env, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{arguments} failed")
        return CommandCost(seconds=time.perf_counter() - started, peak_megabytes=usage.ru_maxrss / 1024)

    def serve(self, *options: str) -> None:
        # Otherwise the worker would count what can be rerun beside the first pages.
        self.command("coverage")
        if self.postgres:
            # Otherwise the vacuum and the checkpoint that follow a load would run beside the first pages.
            with psycopg.connect(self.index.env["DATABASE_URL"], autocommit=True) as database:
                database.execute("VACUUM ANALYZE")
                database.execute("CHECKPOINT")
        printed = self.index.shell("from benchmarks.choosing_visits import main; main()")
        self.visits = Visits(**json.loads(printed))
        self.index.start("--processes", 2, *options)
        # The worker and the scheduler are still starting, and that is no request's cost.
        time.sleep(5)

    def time(self, requests: Sequence[bytes], *, clients: int = 1) -> Timing:
        servers = [psutil.Process(self.index.process.pid)]
        if self.postgres:
            servers.append(self.postgres.process)
        return timed(self.index.port, requests, servers, clients=clients)

    def first_visits(self, kind: str, *headers: str) -> Timing:
        """The cost of a kind of page when no cache holds it."""
        requests = [request(path, *headers) for path in self.visits.paths_by_kind[kind]]
        self.time(requests[:WARM_UP], clients=WARM_UP_CLIENTS)
        return self.time(requests[WARM_UP:])

    def admin_lists(self) -> Iterator[tuple[str, Timing]]:
        for path in ADMIN_LISTS:
            as_admin = request(path, f"Cookie: {self.visits.admin_cookie}")
            self.time([as_admin] * WARM_UP_CLIENTS, clients=WARM_UP_CLIENTS)
            yield path, self.time([as_admin] * 20)

    def web_processes(self) -> list[psutil.Process]:
        server = self.index.part("kernelindex.web_server")
        return [server, *server.children()]


@contextmanager
def empty_site(*, on_postgres: bool) -> Iterator[Site]:
    """A prepared index in a scratch folder: on SQLite, or on a PostgreSQL and a Redis of its own."""
    environ = embedded_environ()
    environ["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(ROOT / "kit")])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kernelindex-bench-")))
        postgres = None
        if on_postgres:
            postgres = stack.enter_context(Postgres())
            # Any REDIS_URL makes an Index start a Redis for itself.
            environ |= {"DATABASE_URL": postgres.url, "REDIS_URL": "of its own"}
        index = stack.enter_context(Index(folder, environ=environ))
        index.manage("prepare")
        try:
            yield Site(index, postgres)
        except Exception:
            if index.log.exists():
                print(index.log.read_text()[-5000:])
            raise
