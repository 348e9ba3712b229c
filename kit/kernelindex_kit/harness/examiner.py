"""The judge's side of the handshake."""

import mmap
import secrets
import socket
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter_ns

import torch

from kernelindex_kit.harness.flags import (
    ANSWERED,
    ASKED,
    CANDIDATES_WORD,
    FINISHED,
    READY,
    STARTED,
    Interrupted,
    JudgesFlags,
    words_of,
)
from kernelindex_kit.harness.handshake import (
    DRY_RUNS,
    LATE_VALUES,
    PROBED_ELEMENTS,
    ROOM_BYTES,
    OutputKind,
    mailbox_bytes,
    room_for_places,
    room_for_values,
    stride_of_places,
)
from kernelindex_kit.harness.tensors import bits

_NO_LATE_VALUES = b"\xff" * (LATE_VALUES.stop - LATE_VALUES.start)


@dataclass(frozen=True, slots=True)
class Testimony:
    """What the candidate said of its outputs, and how long the judge had waited by then."""

    # From asking for the call until the candidate was ready. It could see nearly all of the input meanwhile.
    lead_ns: int
    elapsed_ns: int
    places: list[list[int]]
    values: bytes

    def fits(self, outputs: Sequence[torch.Tensor]) -> bool:
        for index, (output, places) in enumerate(zip(outputs, self.places, strict=False)):
            if not output.numel():
                continue
            within = torch.tensor(places, device=output.device) % output.numel()
            found = torch.take(bits(output), within).cpu().numpy().tobytes()
            if not self.values.startswith(found, index * ROOM_BYTES):
                return False
        return True


class Examiner:
    def __init__(
        self, descriptor: int, kinds: Sequence[OutputKind], bell: socket.socket | None, channel: socket.socket
    ) -> None:
        self._kinds = kinds
        self._mailbox = _Mailbox(mmap.mmap(descriptor, mailbox_bytes(kinds)), kinds, bell, channel)
        private = mmap.mmap(-1, mailbox_bytes(kinds))
        words_of(private)[CANDIDATES_WORD] = ANSWERED
        self._dry_mailbox = _Mailbox(private, kinds, None, channel)

    def examine(self, late_values: bytes, ask_for_the_call: Callable[[], object]) -> Testimony:
        """Raises `Interrupted`."""
        places = [_secret_places(kind["elements"]) for kind in self._kinds]
        question = b"".join(array("q", of_one).tobytes().ljust(ROOM_BYTES, b"\0") for of_one in places)
        late_values = late_values.ljust(len(_NO_LATE_VALUES))
        self._mailbox.clear()
        asked = perf_counter_ns()
        ask_for_the_call()
        for _ in range(DRY_RUNS):
            self._dry_mailbox.shake_hands(late_values, question)
        try:
            started, stopped, values = self._mailbox.shake_hands(late_values, question)
        except Interrupted:
            # A GPU's stream would otherwise wait for ever.
            self._mailbox.flags.post(ASKED)
            raise
        return Testimony(started - asked, stopped - started, places, values)


class _Mailbox:
    def __init__(
        self, memory: mmap.mmap, kinds: Sequence[OutputKind], bell: socket.socket | None, channel: socket.socket
    ) -> None:
        self.flags = JudgesFlags(memory, bell, channel)
        self._late_values = memoryview(memory)[LATE_VALUES]
        self._places = memoryview(memory)[room_for_places(kinds)]
        self._values = memoryview(memory)[room_for_values(kinds)]

    def clear(self) -> None:
        self._late_values[:] = _NO_LATE_VALUES
        self.flags.lower()

    def shake_hands(self, late_values: bytes, question: bytes) -> tuple[int, int, bytes]:
        """The kernel is charged for every step here, so all that can be done beforehand has been."""
        flags = self.flags
        flags.wait(READY)
        started = perf_counter_ns()
        self._late_values[:] = late_values
        flags.post(STARTED)
        flags.wait(FINISHED)
        self._places[:] = question
        flags.post(ASKED)
        flags.wait(ANSWERED)
        values = self._values.tobytes()
        return started, perf_counter_ns(), values


def _secret_places(elements: int) -> list[int]:
    count = min(elements, PROBED_ELEMENTS)
    stride = stride_of_places(elements)
    first = secrets.randbelow(elements - stride * (count - 1))
    return list(range(first, first + stride * count, stride))
