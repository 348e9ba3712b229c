"""Readers and writers who keep going while a drill breaks things, and what they saw."""

import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import httpx

from benchmarks.report import Report
from benchmarks.site import Site

WRITERS = 8
# Each writer has five accounts, and this many notes are within their hourly limits.
POSTS_EACH = 100
SECONDS_BETWEEN_READS = 0.05

# The status of a request whose connection broke.
BROKEN = 0
ACKNOWLEDGED = (200, 201)
TRY_AGAIN = (BROKEN, 503)


class Answer(NamedTuple):
    # The drill's phase when the request was sent.
    phase: str
    status: int
    seconds: float


@dataclass
class Crowd:
    site: Site
    pages: list[str]
    seconds_between_posts: float = 0.5
    phase: str = ""
    reads: list[Answer] = field(default_factory=list)
    writes: list[Answer] = field(default_factory=list)
    # The bodies of the notes that the index said it had stored.
    acknowledged: list[str] = field(default_factory=list)
    _stopping: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def at_work(self, readers: int) -> Iterator[None]:
        with ThreadPoolExecutor(readers + WRITERS) as pool:
            clients = [pool.submit(self._read, reader) for reader in range(readers)]
            clients += [pool.submit(self._write, writer) for writer in range(WRITERS)]
            try:
                yield
            finally:
                self._stopping.set()
        for client in clients:
            # It raises what the client's thread raised.
            client.result()

    def report_writes(self, report: Report) -> None:
        bodies = self.site.index.shell("print(*Note.objects.values_list('body', flat=True))").split()
        copies = Counter(bodies)
        lost = [body for body in self.acknowledged if body not in copies]
        doubled = [body for body, count in copies.items() if count > 1]
        refused = [write for write in self.writes if write.status not in ACKNOWLEDGED + TRY_AGAIN]
        report.row("writes acknowledged", len(self.acknowledged))
        report.row("acknowledged writes that are lost", len(lost), target=0)
        report.row("writes stored twice", len(doubled), target=0)
        report.row("writes refused other than by a 503", len(refused), target=0)

    def _read(self, reader: int) -> None:
        rng = random.Random(reader)
        with httpx.Client(base_url=self.site.index.url, timeout=60) as client:
            while not self._stopping.wait(SECONDS_BETWEEN_READS):
                answer = self._send(client, "GET", rng.choice(self.pages))
                # A read that straddles a fault is counted for neither side.
                if answer.phase == self.phase:
                    self.reads.append(answer)

    def _write(self, writer: int) -> None:
        tokens = self.site.visits.member_tokens[writer::WRITERS]
        runs = self.site.visits.crowd_runs[writer::WRITERS][:POSTS_EACH]
        with httpx.Client(base_url=self.site.index.url, timeout=60) as client:
            for number, run in enumerate(runs):
                token = tokens[number % len(tokens)]
                self._post_note(client, run, token, body=f"drill-{writer}-{number}")

    def _post_note(self, client: httpx.Client, run: str, token: str, *, body: str) -> None:
        """As a careful client does, it sends the same note again until it has an answer."""
        note = {"type": "environment_note", "body": body}
        headers = {"Authorization": f"Bearer {token}"}
        while not self._stopping.wait(self.seconds_between_posts):
            answer = self._send(client, "POST", f"/api/v1/runs/{run}/attestations", json=note, headers=headers)
            self.writes.append(answer)
            if answer.status in ACKNOWLEDGED:
                self.acknowledged.append(body)
            if answer.status not in TRY_AGAIN:
                return

    def _send(self, client: httpx.Client, method: str, path: str, **options: Any) -> Answer:
        phase = self.phase
        started = time.perf_counter()
        try:
            status = client.request(method, path, **options).status_code
        except httpx.TransportError:
            status = BROKEN
        return Answer(phase, status, seconds=time.perf_counter() - started)
