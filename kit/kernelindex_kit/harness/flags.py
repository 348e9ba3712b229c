"""Two counters in shared memory, by which the judge and the candidate tell each other how far a timed call has got."""

import mmap
import select
import socket
import threading
from contextlib import suppress
from time import perf_counter
from typing import Protocol

# Which 32-bit word of the memory each side writes. They lie in different cache lines.
JUDGES_WORD, CANDIDATES_WORD = 0, 32
FLAG_BYTES = 256

# The candidate's steps, and the judge's answers to the first two.
READY, FINISHED, ANSWERED = 1, 2, 3
STARTED, ASKED = 1, 2

_LOOKS = range(20_000)
_SPIN_SECONDS = 0.02
_NAP_SHARE = 0.005
_RINGS_HEARD_AT_ONCE = 4096


def words_of(memory: mmap.mmap) -> memoryview:
    return memoryview(memory)[:FLAG_BYTES].cast("I")


class Interrupted(Exception):
    """The candidate sent a message, or ended, in the middle of a timed call."""


class Flags(Protocol):
    """The candidate's side. On a GPU both methods only queue a step on the stream that is timed."""

    def post(self, step: int) -> None: ...

    def wait(self, step: int) -> None: ...


class _MemoryBarrier:
    """Without one, an Arm processor may show a flag before the data that it announces."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lock.acquire()

    def cross(self) -> None:
        self._lock.release()
        self._lock.acquire()


class CandidatesFlags:
    """With a `bell`, each side sleeps until the other rings it. That is slower, but takes no core from the kernel."""

    def __init__(self, memory: mmap.mmap, bell: socket.socket | None) -> None:
        self._words = words_of(memory)
        self._bell = bell
        self._barrier = _MemoryBarrier()

    def post(self, step: int) -> None:
        self._barrier.cross()
        self._words[CANDIDATES_WORD] = step
        if self._bell:
            self._bell.send(b"!")

    def wait(self, step: int) -> None:
        while self._words[JUDGES_WORD] < step:
            if self._bell:
                self._bell.recv(_RINGS_HEARD_AT_ONCE)
        self._barrier.cross()


class JudgesFlags:
    def __init__(self, memory: mmap.mmap, bell: socket.socket | None, channel: socket.socket) -> None:
        self._words = words_of(memory)
        self._bell = bell
        self._barrier = _MemoryBarrier()
        self._channel = channel

    def lower(self) -> None:
        self._words[JUDGES_WORD] = 0
        self._words[CANDIDATES_WORD] = 0

    def post(self, step: int) -> None:
        self._barrier.cross()
        self._words[JUDGES_WORD] = step
        if self._bell:
            # A candidate that has ended, or that never listens, must not stop the judge.
            with suppress(ConnectionError, BlockingIOError):
                self._bell.send(b"!", socket.MSG_DONTWAIT)

    def wait(self, step: int) -> None:
        if self._bell:
            self._sleep_until(step, self._bell)
        else:
            self._spin_until(step)
        self._barrier.cross()

    def _sleep_until(self, step: int, bell: socket.socket) -> None:
        while self._words[CANDIDATES_WORD] < step:
            readable, _, _ = select.select([bell, self._channel], [], [])
            if bell in readable:
                with suppress(ConnectionError):
                    bell.recv(_RINGS_HEARD_AT_ONCE)
            if self._channel in readable:
                self._require(step)

    def _spin_until(self, step: int) -> None:
        """A long wait, as for a compilation, goes on in naps that are too short to matter beside it."""
        words = self._words
        since = perf_counter()
        while True:
            for _ in _LOOKS:
                if words[CANDIDATES_WORD] >= step:
                    return
            waited = perf_counter() - since
            nap = _NAP_SHARE * waited if waited > _SPIN_SECONDS else 0
            readable, _, _ = select.select([self._channel], [], [], nap)
            if readable:
                self._require(step)

    def _require(self, step: int) -> None:
        if self._words[CANDIDATES_WORD] < step:
            raise Interrupted
