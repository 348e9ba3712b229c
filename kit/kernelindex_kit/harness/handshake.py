"""How the judge starts and stops its clock around a call, through shared memory and without a message.

1. The candidate is READY. The judge starts its clock, gives the input elements that it held back, and has STARTED.
2. The candidate makes the call, and has FINISHED. The judge names secret places in each output, and has ASKED.
3. The candidate gives the values at those places, and has ANSWERED. The judge copies them, and stops its clock.

So the judge's time covers all that lies between having the whole input and being bound to an output.
"""

import mmap
from collections.abc import Sequence
from typing import TypedDict

import torch

from kernelindex_kit.harness.flags import FLAG_BYTES
from kernelindex_kit.harness.tensors import MOST_LATE, dtype_name

PROBED_ELEMENTS = 32
# Each side goes through its steps alone this many times before a call, which brings their code into the cache.
DRY_RUNS = 3
_WIDEST_ELEMENT = 8
# The mailbox holds the flags, the late values, and then a room for each output's places and another for its values.
LATE_VALUES = slice(FLAG_BYTES, FLAG_BYTES + _WIDEST_ELEMENT * MOST_LATE)
ROOM_BYTES = _WIDEST_ELEMENT * PROBED_ELEMENTS


class OutputKind(TypedDict):
    """One of the reference's outputs, as it was for one draw of the inputs."""

    elements: int
    dtype: str


def kind_of(output: torch.Tensor) -> OutputKind:
    return {"elements": output.numel(), "dtype": dtype_name(output)}


def empty_output(kind: OutputKind, device: torch.device) -> torch.Tensor:
    return torch.empty(kind["elements"], dtype=getattr(torch, kind["dtype"]), device=device)


def room_for_places(kinds: Sequence[OutputKind]) -> slice:
    return slice(LATE_VALUES.stop, LATE_VALUES.stop + ROOM_BYTES * len(kinds))


def room_for_values(kinds: Sequence[OutputKind]) -> slice:
    start: int = room_for_places(kinds).stop
    return slice(start, start + ROOM_BYTES * len(kinds))


def mailbox_bytes(kinds: Sequence[OutputKind]) -> int:
    """Whole pages, as a GPU's driver needs."""
    used: int = room_for_values(kinds).stop
    return (used // mmap.PAGESIZE + 1) * mmap.PAGESIZE


def stride_of_places(elements: int) -> int:
    """The places are spread evenly. An odd stride does not fall on the same column of every row."""
    return max(elements // PROBED_ELEMENTS - 1, 0) | 1
