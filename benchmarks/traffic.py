"""A light HTTP client for a server on loopback. It shares the cores with the server, so it parses next to nothing."""

import asyncio
import re
import statistics
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil


@dataclass(frozen=True)
class Timing:
    # The servers' CPU time for one request.
    cpu_ms: float
    # How long a client waited for its answer.
    p95_ms: float
    per_second: float


def request(path: str, *headers: str, body: str = "") -> bytes:
    """A GET as it is sent, or a POST if it has a body."""
    method = "POST" if body else "GET"
    lines = [f"{method} {path} HTTP/1.1", "Host: 127.0.0.1", "Accept-Encoding: gzip", *headers]
    if body:
        lines.append(f"Content-Length: {len(body.encode())}")
    head = "\r\n".join(lines)
    return f"{head}\r\n\r\n{body}".encode()


def timed(port: int, requests: Sequence[bytes], servers: Iterable[psutil.Process], *, clients: int = 1) -> Timing:
    """Send each request once, over `clients` kept-alive connections. CPU is that of `servers` and all below them."""
    waits: list[float] = []

    async def send_all() -> None:
        queue = iter(requests)
        await asyncio.gather(*(_client(port, queue, waits) for _ in range(clients)))

    cpu_before = _cpu_seconds(servers)
    started = time.perf_counter()
    asyncio.run(send_all())
    seconds = time.perf_counter() - started
    cpu_seconds = _cpu_seconds(servers) - cpu_before

    p95 = statistics.quantiles(waits, n=20, method="inclusive")[-1]
    return Timing(cpu_ms=1000 * cpu_seconds / len(waits), p95_ms=1000 * p95, per_second=len(waits) / seconds)


async def _client(port: int, queue: Iterator[bytes], waits: list[float]) -> None:
    """Takes requests from `queue` until it is empty, and adds the seconds that each took to `waits`."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for message in queue:
        started = time.perf_counter()
        writer.write(message)
        head = await reader.readuntil(b"\r\n\r\n")
        length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
        if not length or not _is_served(head):
            raise RuntimeError(f"{message[:200]!r} was answered with {head[:200]!r}")
        await reader.readexactly(int(length[1]))
        waits.append(time.perf_counter() - started)
    writer.close()


def _is_served(head: bytes) -> bool:
    """A success or a redirect, but not one to the sign-in page: timing that would flatter a signed-in page."""
    return head.startswith((b"HTTP/1.1 2", b"HTTP/1.1 3")) and b"/login/" not in head


def _cpu_seconds(servers: Iterable[psutil.Process]) -> float:
    total = 0.0
    for server in servers:
        for process in (server, *server.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                # The children's times are those of children that have ended.
                total += times.user + times.system + times.children_user + times.children_system
    return total
