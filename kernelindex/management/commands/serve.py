import fcntl
import os
import resource
import socket
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection

from kernelindex.processes import become_supervisor

CELERY = ["celery", "--quiet", "--app", "kernelindex.celery"]
MOST_OPEN_FILES = 10_000


class Command(BaseCommand):
    help = "Prepare the index, then run its web server, worker and scheduler until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: loopback)")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--processes", type=int, default=2, help="how many web processes (default: 2)")
        parser.add_argument("--only", choices=["web", "worker", "scheduler"], help="run one part of a prepared index")

    def handle(self, *, host: str, port: int, processes: int, only: str | None, **options: Any) -> None:
        commands = _commands(host, port, processes)
        if only:
            commands = {only: commands[only]}
        url = settings.SITE_URL
        if "scheduler" in commands:
            _claim_data_folder("scheduler")
        if "web" in commands:
            url = _prepare_web_server(host, port)
        if not only:
            call_command("prepare")
        connection.close()
        os.environ.update(KERNELINDEX_URL=url, PYTHONUNBUFFERED="1", CELERY_SKIP_CHECKS="1")
        # glibc would give each thread a heap of its own, and none of them would shrink.
        os.environ.setdefault("MALLOC_ARENA_MAX", "2")
        _allow_many_connections()
        greeting = "" if only else f"KernelIndex is at {url}. Ctrl-C stops it."
        become_supervisor(commands, host=host, port=port, greeting=greeting)


def _commands(host: str, port: int, processes: int) -> dict[str, list[str]]:
    web = f"""
        kernelindex.web_server kernelindex.gateway:application --interface rsgi --no-ws --log-level error
        --host {host} --port {port} --workers {processes} --backpressure 512
        --respawn-failed-workers --workers-kill-timeout 5
    """
    worker = "worker --pool threads --concurrency 3 --without-mingle --without-gossip --without-heartbeat"
    return {
        "web": web.split(),
        "worker": [*CELERY, *worker.split()],
        "scheduler": [*CELERY, "beat", "--scheduler", "celery.beat:Scheduler"],
    }


def _prepare_web_server(host: str, port: int) -> str:
    """Returns the address at which the index will be."""
    url = os.environ.get("KERNELINDEX_URL") or _local_url(host, port)
    if not settings.PRODUCTION:
        _claim_data_folder("web server")
    _require_free(host, port)
    call_command("collectstatic", verbosity=0, interactive=False)
    if not settings.PRODUCTION:
        settings.ADDRESS_FILE.write_text(url)
    return url


def _local_url(host: str, port: int) -> str:
    """Production's defences are turned on by KERNELINDEX_URL, so without it the index listens only on loopback."""
    if host not in settings.LOOPBACK:
        raise CommandError(
            f"Other machines can reach {host}, so set KERNELINDEX_URL to the address that they will use. "
            f"To show a local index to a colleague, leave --host out and forward the port: "
            f"ssh -L {port}:127.0.0.1:{port} {socket.gethostname()}"
        )
    return f"http://[::1]:{port}" if host == "::1" else f"http://127.0.0.1:{port}"


def _claim_data_folder(part: str) -> None:
    """Refuse to run a part twice. The supervisor inherits the lock, which lasts until it ends, however it ends."""
    file_name = f"{part.replace(' ', '-')}.lock"
    lock = os.open(settings.DATA_DIR / file_name, os.O_CREAT | os.O_WRONLY, 0o600)
    os.set_inheritable(lock, True)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise CommandError(
            f"The index in {settings.DATA_DIR} is already being served, at {settings.SITE_URL}, and has its {part}. "
            "Stop that first, or name another folder in KERNELINDEX_DATA_DIR."
        ) from None


def _allow_many_connections() -> None:
    """Each client takes a file descriptor, of which a process often starts with only 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = min(hard, MOST_OPEN_FILES)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


def _require_free(host: str, port: int) -> None:
    """The web server would share a busy port with whatever has it."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}:{port}: {error}. Choose another with --port.") from None
