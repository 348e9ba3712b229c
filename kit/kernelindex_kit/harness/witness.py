"""The candidate's side of the handshake. On a GPU its stream takes these steps, in their turn among the kernel's."""

import mmap
import socket
from collections.abc import Callable, Sequence

import torch

from kernelindex_kit.harness.devices import Device
from kernelindex_kit.harness.flags import ANSWERED, ASKED, FINISHED, READY, STARTED, CandidatesFlags
from kernelindex_kit.harness.handshake import (
    LATE_VALUES,
    PROBED_ELEMENTS,
    ROOM_BYTES,
    OutputKind,
    room_for_places,
    room_for_values,
)
from kernelindex_kit.harness.tensors import bits

# `torch.take` reads these as they are, which spares a microsecond of the judge's time.
_TAKEN_DIRECTLY = (torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.int32, torch.int64)


class Witness:
    def __init__(
        self,
        device: Device,
        memory: mmap.mmap,
        kinds: Sequence[OutputKind],
        bell: socket.socket | None,
        late_places: torch.Tensor,
    ) -> None:
        mailbox, self._flags = device.reach_mailbox(memory, CandidatesFlags(memory, bell))
        self._late_places = late_places
        self._late_values = mailbox[LATE_VALUES][: late_places.nbytes].view(late_places.dtype)
        places = torch.split(mailbox[room_for_places(kinds)], ROOM_BYTES)
        values = torch.split(mailbox[room_for_values(kinds)], ROOM_BYTES)
        self._probes = list(map(_Probe, kinds, places, values))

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


class _Probe:
    """Reads one output at the places that the judge names. Its cost does not grow with the output's size."""

    def __init__(self, kind: OutputKind, places: torch.Tensor, values: torch.Tensor) -> None:
        self._dtype: torch.dtype = getattr(torch, kind["dtype"])
        self._elements = kind["elements"]
        self._places = places.view(torch.int64)
        self._room = values
        self._values = values.view(self._dtype)[:PROBED_ELEMENTS]
        self._is_direct = self._dtype in _TAKEN_DIRECTLY and self._elements > 0
        self._is_on_cpu = places.is_cpu

    def read(self, output: torch.Tensor) -> None:
        is_as_expected = output.dtype is self._dtype and output.numel() == self._elements
        if self._is_direct and is_as_expected and output.is_cpu is self._is_on_cpu:
            torch.take(output, self._places, out=self._values)
        elif output.numel():
            elements = bits(output).to(self._places.device)
            # A GPU MODE task may allow another dtype than its reference's.
            values = self._room.view(elements.dtype)[:PROBED_ELEMENTS]
            torch.take(elements, self._places % output.numel(), out=values)
