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
from typing import Any

import psutil
import psycopg

from benchmarks.postgres import Postgres
from benchmarks.traffic import Timing, request, timed
from tests.servers import ROOT, Index

WARM_UP = 100
ADMIN_LISTS = (
    "",
    "runs/run/",
    "runs/artifact/",
    "attestations/report/",
    "attestations/note/",
    "reruns/rerun/",
    "submissions/submission/",
    "accounts/user/",
)


@dataclass
class Site:
    index: Index
    postgres: Postgres | None
    visits: dict[str, Any] = field(default_factory=dict)

    def command(self, *arguments: object) -> tuple[float, float]:
        """The seconds and the peak megabytes of a management command, start-up included."""
        started = time.perf_counter()
        process = subprocess.Popen(
            [*self.index.command, *map(str, arguments)], env=self.index.env, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{arguments} failed")
        return time.perf_counter() - started, usage.ru_maxrss / 1024

    def serve(self, *options: str) -> None:
        if self.postgres:
            # Otherwise the vacuum and the checkpoint that follow a load would run beside the first pages.
            with psycopg.connect(self.index.env["DATABASE_URL"], autocommit=True) as database:
                database.execute("VACUUM ANALYZE")
                database.execute("CHECKPOINT")
        self.visits = json.loads(self.index.shell("from benchmarks.visits import main; main()"))
        self.index.start("--processes", 2, *options)
        # The worker and the scheduler are still starting, and that is no request's cost.
        time.sleep(5)

    def time(self, requests: Sequence[bytes], *, clients: int = 1) -> Timing:
        servers = [psutil.Process(self.index.process.pid), *([self.postgres.process] if self.postgres else [])]
        return timed(self.index.port, requests, servers, clients=clients)

    def first_visits(self, kind: str, *headers: str) -> Timing:
        requests = [request(path, *headers) for path in self.visits["kinds"][kind]]
        self.time(requests[:WARM_UP], clients=6)
        return self.time(requests[WARM_UP:])

    def admin_lists(self) -> Iterator[tuple[str, Timing]]:
        for name in ADMIN_LISTS:
            requests = [request(f"/admin/{name}", f"Cookie: {self.visits['admin']}")] * 20
            self.time(requests[:6], clients=6)
            yield f"/admin/{name}", self.time(requests)

    def web_processes(self) -> list[psutil.Process]:
        server = next(
            child for child in psutil.Process(self.index.process.pid).children() if "granian" in child.cmdline()
        )
        return [server, *server.children()]


@contextmanager
def empty_site(*, on_postgres: bool) -> Iterator[Site]:
    environ = {name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")}
    environ["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(ROOT / "kit")])
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kernelindex-bench-")))
        postgres = stack.enter_context(Postgres()) if on_postgres else None
        if postgres:
            environ |= {"DATABASE_URL": postgres.url, "REDIS_URL": "of its own"}
        index = stack.enter_context(Index(folder, environ=environ))
        index.manage("prepare")
        try:
            yield Site(index, postgres)
        except Exception:
            print(index.log.read_text()[-5000:] if index.log.exists() else "")
            raise
