"""A PostgreSQL server of the benchmark's own, so that its CPU can be counted and it can be restarted."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Self

import psutil

from tests.servers import free_port

# PostgreSQL refuses to run as root.
_USER = "postgres" if os.geteuid() == 0 else None


class Postgres:
    def __enter__(self) -> Self:
        self.folder = Path(tempfile.mkdtemp(prefix="kernelindex-bench-"))
        self.port = free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        if _USER:
            shutil.chown(self.folder, _USER)
        self._run("initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C.UTF-8")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop("immediate")
        shutil.rmtree(self.folder)

    def start(self) -> None:
        """With the settings of compose.yaml."""
        options = f"-p {self.port} -k {self.folder} -c shared_buffers=1GB -c max_wal_size=8GB"
        self._run("pg_ctl", "start", "--log", str(self.folder / "log"), "-o", options)

    def stop(self, mode: str) -> None:
        self._run("pg_ctl", "stop", "--mode", mode)

    @property
    def process(self) -> psutil.Process:
        pid = (self.folder / "postmaster.pid").read_text().splitlines()[0]
        return psutil.Process(int(pid))

    def _run(self, program: str, *arguments: str) -> None:
        # Debian keeps the server's programs off PATH.
        path = shutil.which(program) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{program}"))
        command = [path, "-D", self.folder, *arguments]
        subprocess.run(command, user=_USER, cwd="/", check=True, stdout=subprocess.DEVNULL)
