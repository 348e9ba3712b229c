"""Tensors as the two processes describe and exchange them."""

import math
from collections.abc import Collection, Sequence
from typing import Any, TypedDict

import torch
from torch.utils.dlpack import from_dlpack

from kernelindex_kit.harness.devices import Device

# As PyTorch's CUDA allocator aligns.
_ALIGNMENT = 512
MOST_LATE = 16
_LEAST_LATE_STRIDE = 1021
_BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Layout(TypedDict):
    shape: list[int]
    strides: list[int]
    dtype: str


def layout_of(tensor: torch.Tensor) -> Layout:
    strides = torch.empty_like(tensor, device="meta").stride()
    return {"shape": list(tensor.shape), "strides": list(strides), "dtype": dtype_name(tensor)}


def dtype_name(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def tensors_in(arguments: Sequence[object]) -> list[torch.Tensor]:
    return [argument for argument in arguments if isinstance(argument, torch.Tensor)]


def flatten(result: Any) -> list[torch.Tensor]:
    """The real tensors in what a call returned, in order."""
    if isinstance(result, torch.Tensor):
        return [torch.view_as_real(result.resolve_conj()) if result.is_complex() else result]
    if isinstance(result, dict):
        return flatten([result[name] for name in sorted(result)])
    if isinstance(result, tuple | list):
        return [tensor for part in result for tensor in flatten(part)]
    return [] if result is None else [torch.tensor(result)]


def bits(tensor: torch.Tensor) -> torch.Tensor:
    """The same memory as integers, which every operation supports and in which a NaN equals itself."""
    (real,) = flatten(tensor)
    return real.view(_BITS[real.element_size()])


def bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    """An output's bytes in order: a view of it if it is contiguous, else a copy."""
    return bits(tensor).contiguous().as_strided([tensor.numel()], [1]).view(torch.uint8)


class Shared:
    """The memory that both processes map: the inputs, and a window through which outputs are handed over.

    A few elements of the largest input come late. They read as NaN until the judge has started its clock, so that
    work which starts any sooner, on a thread or on another stream, is wrong.
    """

    def __init__(
        self, device: Device, layouts: Sequence[Layout], descriptor: int, size: int, unread: Collection[int] = ()
    ) -> None:
        """`unread` are the places of inputs that make no difference to the output, and so cannot hold a kernel up."""
        self._device = device
        memory = device.map_shared(descriptor, size)
        self.inputs: list[torch.Tensor] = []
        offset = 0
        for layout in layouts:
            # DLPack gives each input a storage of its own, as a kernel and torch.compile expect.
            storage = from_dlpack(memory[offset : offset + _room(layout)]).view(getattr(torch, layout["dtype"]))
            self.inputs.append(storage.as_strided(layout["shape"], layout["strides"]))
            offset += _room(layout)
        read = [index for index in range(len(layouts)) if index not in unread]
        self._largest = max(read or range(len(layouts)), key=lambda index: self.inputs[index].nbytes)
        self.late_places = _late_places(self.inputs[self._largest])
        self.window = memory[-device.window_bytes :]

    @staticmethod
    def size_for(device: Device, layouts: Sequence[Layout]) -> int:
        return sum(map(_room, layouts)) + device.window_bytes

    def write(self, inputs: Sequence[torch.Tensor]) -> bytes:
        """By the judge. Returns the values that belong in the late places."""
        for index, (shared, given) in enumerate(zip(self.inputs, inputs, strict=True)):
            if index != self._largest:
                bits(shared).copy_(bits(given))
        shared = self.inputs[self._largest]
        given = inputs[self._largest]
        if given.stride() != shared.stride():
            given = given.clone()
        places = _late_places(given)
        values = places.clone()
        places.fill_(-1 if places.is_signed() else 255)
        bits(shared).copy_(bits(given))
        places.copy_(values)
        late_values = values.cpu().numpy().tobytes()
        self._device.flush()
        self._device.synchronize()
        return late_values


def _late_places(dense: torch.Tensor) -> torch.Tensor:
    """So few that writing them brings next to nothing into the cache."""
    elements = bits(dense)
    stride = max(elements.numel() // MOST_LATE + 1, _LEAST_LATE_STRIDE)
    return elements.as_strided([len(range(0, elements.numel(), stride))], [stride])


def _room(layout: Layout) -> int:
    size: int = max(torch.Size(layout["shape"]).numel(), 1) * getattr(torch, layout["dtype"]).itemsize
    return math.ceil(size / _ALIGNMENT) * _ALIGNMENT
