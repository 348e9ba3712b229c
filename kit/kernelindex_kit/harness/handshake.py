"""How the judge starts and stops its clock around a call, through shared memory and without a message.

1. The candidate is READY. The judge starts its clock, gives the input elements that it held back, and has STARTED.
2. The candidate makes the call, and has FINISHED. The judge names secret places in each output, and has ASKED.
3. The candidate gives the values at those places, and has ANSWERED. The judge copies them, and stops its clock.

So the judge's time covers all that lies between having the whole input and being bound to an output.
"""

import mmap
import secrets
import socket
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter_ns
from typing import TypedDict

import torch

from kernelindex_kit.harness.devices import Device
from kernelindex_kit.harness.flags import (
    ANSWERED,
    ASKED,
    FINISHED,
    FLAG_BYTES,
    READY,
    STARTED,
    CandidatesFlags,
    Interrupted,
    JudgesFlags,
)
from kernelindex_kit.harness.tensors import MOST_LATE, bits, dtype_name

_PROBED_ELEMENTS = 32
_WIDEST_ELEMENT = 8
# The room for one output's places, and as much again for its values.
_PROBE_BYTES = _WIDEST_ELEMENT * _PROBED_ELEMENTS
_PLACES_START = FLAG_BYTES + _WIDEST_ELEMENT * MOST_LATE
_NOT_A_NUMBER = b"\xff"
# `torch.take` reads these as they are, which spares a microsecond of the judge's time.
_TAKEN_DIRECTLY = (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32, torch.int64)


class OutputKind(TypedDict):
    """One of the reference's outputs, as it was for one draw of the inputs."""

    elements: int
    dtype: str


def kind_of(output: torch.Tensor) -> OutputKind:
    return {"elements": output.numel(), "dtype": dtype_name(output)}


def mailbox_bytes(kinds: Sequence[OutputKind]) -> int:
    """Whole pages, as a GPU's driver needs."""
    used = _PLACES_START + 2 * _PROBE_BYTES * len(kinds)
    return (used // mmap.PAGESIZE + 1) * mmap.PAGESIZE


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
            if not self.values.startswith(found, index * _PROBE_BYTES):
                return False
        return True


class Examiner:
    """The judge's side."""

    def __init__(
        self, descriptor: int, kinds: Sequence[OutputKind], bell: socket.socket | None, channel: socket.socket
    ) -> None:
        memory = mmap.mmap(descriptor, mailbox_bytes(kinds))
        self._kinds = kinds
        self._flags = JudgesFlags(memory, bell, channel)
        values_start = _values_start(kinds)
        self._late_values = memoryview(memory)[FLAG_BYTES:_PLACES_START]
        self._places = memoryview(memory)[_PLACES_START:values_start]
        self._values = memoryview(memory)[values_start : values_start + len(self._places)]

    def examine(self, late_values: bytes, ask_for_the_call: Callable[[], object]) -> Testimony:
        """Raises `Interrupted`."""
        places = [_secret_places(kind["elements"]) for kind in self._kinds]
        question = b"".join(array("q", of_one_output).tobytes() for of_one_output in places)
        room = len(self._late_values)
        self._late_values[:] = _NOT_A_NUMBER * room
        self._flags.lower()
        asked = perf_counter_ns()
        ask_for_the_call()
        try:
            started, stopped, values = self._shake_hands(late_values.ljust(room), question)
        except Interrupted:
            # A GPU's stream would otherwise wait for ever.
            self._flags.post(ASKED)
            raise
        return Testimony(started - asked, stopped - started, places, values)

    def _shake_hands(self, late_values: bytes, question: bytes) -> tuple[int, int, bytes]:
        """The kernel is charged for every step here, so all that can be done beforehand has been."""
        flags = self._flags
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


class Witness:
    """The candidate's side. On a GPU its stream takes these steps, in their turn among the kernel's."""

    def __init__(
        self,
        device: Device,
        descriptor: int,
        kinds: Sequence[OutputKind],
        bell: socket.socket | None,
        late_places: torch.Tensor,
    ) -> None:
        memory = mmap.mmap(descriptor, mailbox_bytes(kinds))
        mailbox, self._flags = device.reach_mailbox(memory, CandidatesFlags(memory, bell))
        self._late_places = late_places
        self._late_values = mailbox[FLAG_BYTES : FLAG_BYTES + late_places.nbytes].view(late_places.dtype)
        rooms = torch.split(mailbox[_PLACES_START:], _PROBE_BYTES)
        self._probes = [_Probe(kind, rooms[index], rooms[len(kinds) + index]) for index, kind in enumerate(kinds)]

    def begin(self) -> None:
        self._flags.post(READY)
        self._flags.wait(STARTED)
        self._late_places.copy_(self._late_values)

    def testify(self, find_outputs: Callable[[], Sequence[torch.Tensor]]) -> None:
        self._flags.post(FINISHED)
        outputs = find_outputs()
        self._flags.wait(ASKED)
        for probe, output in zip(self._probes, outputs, strict=False):
            probe.read(output)
        self._flags.post(ANSWERED)

    def warm_up(self) -> None:
        """Brings the code of these steps back into the processor's cache. The late values are still NaN."""
        self._late_places.copy_(self._late_values)
        for probe in self._probes:
            probe.warm_up()


class _Probe:
    """Reads one output at the places that the judge names. Its cost does not grow with the output's size."""

    def __init__(self, kind: OutputKind, places: torch.Tensor, values: torch.Tensor) -> None:
        self._dtype: torch.dtype = getattr(torch, kind["dtype"])
        self._elements = kind["elements"]
        self._places = places.view(torch.int64)
        self._room = values
        self._values = values.view(self._dtype)[:_PROBED_ELEMENTS]
        self._is_direct = self._dtype in _TAKEN_DIRECTLY and self._elements > 0
        self._is_on_cpu = places.is_cpu
        self._blank = blank_output(kind, places.device)

    def read(self, output: torch.Tensor) -> None:
        is_as_expected = output.dtype is self._dtype and output.numel() == self._elements
        if self._is_direct and is_as_expected and output.is_cpu is self._is_on_cpu:
            torch.take(output, self._places, out=self._values)
        elif output.numel():
            elements = bits(output).to(self._places.device)
            # A GPU MODE task may allow another dtype than its reference's.
            values = self._room.view(elements.dtype)[:_PROBED_ELEMENTS]
            torch.take(elements, self._places % output.numel(), out=values)

    def warm_up(self) -> None:
        self.read(self._blank)


def blank_output(kind: OutputKind, device: torch.device) -> torch.Tensor:
    """A tensor of that kind which takes no memory."""
    return torch.empty(1, dtype=getattr(torch, kind["dtype"]), device=device).expand(kind["elements"])


def _values_start(kinds: Sequence[OutputKind]) -> int:
    return _PLACES_START + _PROBE_BYTES * len(kinds)


def _secret_places(elements: int) -> list[int]:
    """They are spread evenly. An odd stride does not fall on the same column of every row."""
    stride = max(elements // _PROBED_ELEMENTS - 1, 0) | 1
    slack = elements - stride * (_PROBED_ELEMENTS - 1)
    first = secrets.randbelow(max(slack, 1))
    return [(first + stride * step) % max(elements, 1) for step in range(_PROBED_ELEMENTS)]
