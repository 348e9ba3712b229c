"""Real servers on loopback, each with its own data."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg

from tests import loopback

ROOT = Path(__file__).resolve().parent.parent
# The head of a form whose body is read at once, in the search for its CSRF token.
UPLOAD = (
    "POST /submit HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 1000\r\n"
    "Cookie: csrftoken=0123456789abcdef0123456789abcdef"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError, httpx.TransportError):
            value = condition()
            if value:
                return value
        time.sleep(0.1)
    raise TimeoutError(f"Waited {seconds} s for {condition}")


def stop(process):
    process.terminate()
    process.wait(60)


def still_running(processes):
    """Those of these psutil processes that have not ended. A zombie has."""
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


def embedded_environ():
    """The environment for an index on SQLite and the filesystem broker, whichever set-up the suite is on."""
    suites_own = ("DATABASE_URL", "REDIS_URL", "DJANGO_", "KERNELINDEX_", "PYTEST_")
    return {name: value for name, value in os.environ.items() if not name.startswith(suites_own)}


@contextmanager
def stalled(port, head, count):
    """Clients that send the head of a request, and then neither send nor read anything."""
    with ExitStack() as clients:
        for _ in range(count):
            client = clients.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect(("127.0.0.1", port))
            client.sendall(f"{head}\r\nHost: 127.0.0.1\r\n\r\n".encode())
        time.sleep(1)
        yield


class Redis:
    """A Redis server that keeps nothing on disk. It can be stopped and started again on the same port."""

    def __init__(self, *options):
        self.options = options
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *self.options]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        connection = wait_for(lambda: socket.create_connection(("127.0.0.1", self.port)))
        connection.close()
        return self

    def stop(self):
        stop(self.process)


class Index(ExitStack):
    """An index that is run by its commands, as an operator runs it. Leaving the `with` block stops all that it started.

    It is on SQLite and the filesystem broker, unless `environ` has the URLs of the other set-up. With DATABASE_URL it
    gets a new database on that server, and with REDIS_URL a Redis server of its own.
    """

    def __init__(self, folder, *, command=(sys.executable, str(ROOT / "manage.py")), environ=os.environ):
        super().__init__()
        self.folder = folder
        self.command = command
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / "serve.log"
        # The suite's own settings must not reach it.
        self.env = {name: value for name, value in environ.items() if not name.startswith(("DJANGO_", "KERNELINDEX_"))}
        self.env["KERNELINDEX_DATA_DIR"] = str(folder / "data")
        self.redis = None
        if environ.get("REDIS_URL"):
            self._start_redis()
        if environ.get("DATABASE_URL"):
            self._create_database(environ["DATABASE_URL"])

    def _start_redis(self):
        self.redis = Redis().start()
        self.callback(self.redis.stop)
        self.env["REDIS_URL"] = self.redis.url

    def _create_database(self, server_url):
        self._server_url = server_url
        self._database = f"index_{os.getpid()}_{self.port}"
        _execute(server_url, f"CREATE DATABASE {self._database}")
        self.callback(_execute, server_url, f"DROP DATABASE {self._database} WITH (FORCE)")
        self.env["DATABASE_URL"] = urlsplit(server_url)._replace(path=self._database).geturl()

    def copy_database_of(self, other):
        """Replaces this index's database by a copy of another's. Neither may be running."""
        if "DATABASE_URL" in self.env:
            _execute(self._server_url, f"DROP DATABASE {self._database}")
            _execute(self._server_url, f"CREATE DATABASE {self._database} TEMPLATE {other._database}")
        else:
            shutil.copytree(other.folder / "data", self.folder / "data", ignore=shutil.ignore_patterns("secret-key"))

    def command_line(self, *arguments):
        return [*self.command, *map(str, arguments)]

    def spawn(self, *arguments):
        """A management command in the background, stopped with the index. Its output goes to `log`."""
        command = self.command_line(*arguments)
        with self.log.open("a") as log:
            process = subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=log, stderr=log)
        self.callback(stop, process)
        return process

    def start(self, *options):
        """Starts `serve`, by default with one web process, and waits until it answers."""
        options = options or ("--processes", 1)
        self.process = self.spawn("serve", "--port", self.port, *options)
        wait_for(lambda: self.process.poll() is not None or loopback.get(f"{self.url}/healthz"), seconds=300)
        assert self.process.poll() is None, self.log.read_text()
        return self

    def part(self, word):
        """The process of `serve` that has this word in its command line, if one runs."""
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.process.pid).children():
                if word in child.cmdline():
                    return child
        return None

    def manage(self, *arguments, check=True):
        """Runs a management command to its end. With `check`, it must succeed."""
        command = self.command_line(*arguments)
        done = subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True, text=True)
        if check:
            assert done.returncode == 0, done.stdout + done.stderr
        return done

    def shell(self, code):
        """Runs Python against the index's database, and gives what it prints."""
        return self.manage("shell", "--verbosity", 0, "--command", code).stdout.strip()

    @property
    def admin_password(self):
        return re.search(r"with the password (\S+)", self.log.read_text())[1]


def _execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)
