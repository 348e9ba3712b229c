"""The candidate's side of the handshake again, for the usual case on a CPU, with no step that it can do without.

The kernel leaves the processor's caches cold, and each Python call then costs a microsecond. `Witness` makes so many
that it alone takes longer than the margin on a call of 100 µs. This reads the output's memory directly.
"""

import ctypes
import mmap
import platform
from collections.abc import Callable, Sequence
from time import perf_counter_ns
from typing import Any

import torch

from kernelindex_kit.harness.flags import (
    ANSWERED,
    ASKED,
    CANDIDATES_WORD,
    FINISHED,
    JUDGES_WORD,
    READY,
    STARTED,
    words_of,
)
from kernelindex_kit.harness.handshake import (
    DRY_RUNS,
    LATE_VALUES,
    PROBED_ELEMENTS,
    OutputKind,
    empty_output,
    room_for_places,
    room_for_values,
    stride_of_places,
)

_FORMATS: dict[int, Any] = {1: "B", 2: "h", 4: "i", 8: "q"}
_ADDRESS_SPACE = memoryview((ctypes.c_char * (1 << 57)).from_address(0)).cast("B")


def can_be_swift(kinds: Sequence[OutputKind], late_places: torch.Tensor) -> bool:
    """Only an x86 processor keeps writes in their order without a barrier."""
    has_one_output = len(kinds) == 1 and kinds[0]["elements"] > 0
    return has_one_output and late_places.numel() > 0 and late_places.is_cpu and platform.machine() == "x86_64"


class SwiftWitness:
    def __init__(self, memory: mmap.mmap, kind: OutputKind, late_places: torch.Tensor) -> None:
        self._dtype: torch.dtype = getattr(torch, kind["dtype"])
        self._elements = kind["elements"]
        self._count = min(self._elements, PROBED_ELEMENTS)
        self._kind = kind
        self._late_places = late_places
        self._mailbox = memory
        self._dry_mailbox = mmap.mmap(-1, len(memory))
        words_of(self._dry_mailbox)[JUDGES_WORD] = ASKED
        # It is never written, so it takes no memory.
        self._dry_output = empty_output(kind, late_places.device)

    def time(self, call: Callable[[], Any], destination: Any, testify: Callable[[Any], object]) -> tuple[int, Any]:
        """The call's nanoseconds and its result. `destination` is its output, unless it returns that.

        `testify` gets the result, and finishes the handshake, if the output is not one contiguous tensor.
        """
        self._dry_mailbox[LATE_VALUES] = self._mailbox[LATE_VALUES]
        for _ in range(DRY_RUNS):
            self._shake_hands(self._dry_mailbox, lambda: self._dry_output, None, testify)
        return self._shake_hands(self._mailbox, call, destination, testify)

    def _shake_hands(
        self, memory: mmap.mmap, call: Callable[[], Any], destination: Any, testify: Callable[[Any], object]
    ) -> tuple[int, Any]:
        words = words_of(memory)
        mailbox = memoryview(memory)
        late_places = self._late_places.numpy().view(_FORMATS[self._late_places.itemsize]).data
        late_values = mailbox[LATE_VALUES][: late_places.nbytes].cast(_FORMATS[late_places.itemsize])
        size = self._dtype.itemsize
        places = mailbox[room_for_places([self._kind])].cast("q")
        values = mailbox[room_for_values([self._kind])].cast(_FORMATS[size])[: self._count]
        elements = _ADDRESS_SPACE.cast(_FORMATS[size])
        stride = stride_of_places(self._elements)
        span = stride * self._count
        usual = (self._dtype, self._elements, True, True)
        clock = perf_counter_ns

        words[CANDIDATES_WORD] = READY
        while words[JUDGES_WORD] < STARTED:
            pass
        late_places[:] = late_values
        start = clock()
        result = call()
        end = clock()
        words[CANDIDATES_WORD] = FINISHED

        output = result if destination is None else destination
        is_plain = type(output) is torch.Tensor
        if not is_plain or (output.dtype, output.numel(), output.is_cpu, output.is_contiguous()) != usual:
            testify(result)
            return end - start, result
        first = output.data_ptr() // size
        while words[JUDGES_WORD] < ASKED:
            pass
        first += places[0]
        values[:] = elements[first : first + span : stride]
        words[CANDIDATES_WORD] = ANSWERED
        return end - start, result
