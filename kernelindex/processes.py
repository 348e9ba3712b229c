"""Running the index's parts together: starting again any that ends, and stopping them together.

`serve` replaces itself with this module, which needs a tenth of the memory that Django does.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from typing import NoReturn

# A worker finishes the task in hand before it stops.
GRACE_SECONDS = 30
# The pause before a part is started again doubles with each failure, until it has run for a while.
FIRST_PAUSE_SECONDS = 1
LONGEST_PAUSE_SECONDS = 30
STEADY_SECONDS = 60
# It kills its own process group when its input closes. That happens even if the supervisor is killed.
_WATCHDOG = ["/bin/sh", "-c", "read line; kill -s KILL 0"]


def become_supervisor(commands: dict[str, list[str]], *, host: str, port: int, greeting: str) -> NoReturn:
    """Each command is a Python module and its arguments. `greeting` is printed once the port answers."""
    sys.stdout.flush()
    arguments = json.dumps({"commands": commands, "host": host, "port": port, "greeting": greeting})
    os.execv(sys.executable, [sys.executable, "-m", __name__, arguments])


class SupervisedPart:
    """A command and all that it starts, in a process group with a watchdog."""

    def __init__(self, name: str, command: list[str]) -> None:
        self.name = name
        self._command = [sys.executable, "-m", *command]
        self._pause = FIRST_PAUSE_SECONDS
        self._restart_at: float | None = None
        self._start()

    def keep_running(self) -> None:
        if self._restart_at is None:
            if self.process.poll() is not None:
                self._plan_restart()
        elif time.monotonic() >= self._restart_at:
            self._start()

    def _plan_restart(self) -> None:
        # The command has ended, but processes that it started may not have.
        self.kill()
        now = time.monotonic()
        if now - self._started_at >= STEADY_SECONDS:
            self._pause = FIRST_PAUSE_SECONDS
        status = self.process.returncode
        _say(f"The {self.name} process ended with status {status}. It starts again in {self._pause} s.")
        self._restart_at = now + self._pause
        self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)

    def kill(self) -> None:
        assert self._watchdog.stdin
        self._watchdog.stdin.close()
        self._watchdog.wait()

    def _start(self) -> None:
        self._watchdog = subprocess.Popen(_WATCHDOG, process_group=0, stdin=subprocess.PIPE)
        self.process = subprocess.Popen(self._command, process_group=self._watchdog.pid, stdin=subprocess.DEVNULL)
        self._started_at = time.monotonic()
        self._restart_at = None


def _supervise(commands: dict[str, list[str]], host: str, port: int, greeting: str) -> None:
    """Run until Ctrl-C or a termination signal."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    parts = [SupervisedPart(name, command) for name, command in commands.items()]
    while not stopping.wait(0.2):
        for part in parts:
            part.keep_running()
        if greeting and _is_listening(host, port):
            _say(greeting)
            greeting = ""
    _say("Stopping, once the work in hand is done.")
    _stop(parts)


def _is_listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port)).close()
    except OSError:
        return False
    return True


def _stop(parts: list[SupervisedPart]) -> None:
    for part in parts:
        part.process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    for part in parts:
        with suppress(subprocess.TimeoutExpired):
            part.process.wait(deadline - time.monotonic())
        part.kill()


def _say(line: str) -> None:
    # The terminal may have hung up, or the log's disk be full.
    with suppress(OSError):
        print(line, flush=True)


if __name__ == "__main__":
    # Each web process counts its requests in a file here, and /metrics adds them up.
    with tempfile.TemporaryDirectory(prefix="kernelindex-metrics-") as counters:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = counters
        _supervise(**json.loads(sys.argv[1]))
