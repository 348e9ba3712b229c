"""A task's `data`, which can be any nest of objects, as the flat arguments that pass between the two processes."""

import base64
import io
import pickle
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from kernelindex_kit.harness.messages import LONGEST_MESSAGE


def pack(data: Any) -> list[Any]:
    """Its tensors, and last a text that holds everything else."""
    stream = io.BytesIO()
    pickler = _Pickler(stream)
    pickler.dump(data)
    text = base64.b64encode(zlib.compress(stream.getvalue())).decode()
    if len(text) > LONGEST_MESSAGE // 32:
        raise ValueError("its inputs hold too much that is not a tensor")
    return [*pickler.tensors, text]


def unpack(arguments: Sequence[Any]) -> Any:
    """New containers and objects around the given tensors. Only the judge packs, so no kernel can forge the pickle."""
    *tensors, text = arguments
    stream = io.BytesIO(zlib.decompress(base64.b64decode(text)))
    return _Unpickler(stream, tensors).load()


def outline_of(result: Any) -> Any:
    """What a call returned, with a type in place of each value, so that it keeps no tensor alive."""
    if isinstance(result, torch.Tensor):
        return complex if result.is_complex() else torch.Tensor
    if isinstance(result, dict):
        return {name: outline_of(result[name]) for name in sorted(result)}
    if isinstance(result, tuple | list):
        parts = [outline_of(part) for part in result]
        return tuple(parts) if isinstance(result, tuple) else parts
    return None if result is None else float


def fill(outline: Any, outputs: Iterator[torch.Tensor]) -> Any:
    """Undoes `flatten`."""
    if isinstance(outline, dict):
        return {name: fill(part, outputs) for name, part in outline.items()}
    if isinstance(outline, tuple | list):
        return type(outline)(fill(part, outputs) for part in outline)
    if outline is None:
        return None
    output = next(outputs)
    if outline is complex:
        return torch.view_as_complex(output.contiguous())
    return output.item() if outline is float else output


class _Pickler(pickle.Pickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.tensors: list[torch.Tensor] = []
        self._places: dict[int, int] = {}

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, torch.Tensor):
            return None
        if id(value) not in self._places:
            self._places[id(value)] = len(self.tensors)
            self.tensors.append(value)
        return self._places[id(value)]


class _Unpickler(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, tensors: Sequence[torch.Tensor]) -> None:
        super().__init__(stream)
        self._tensors = tensors

    def persistent_load(self, place: int) -> torch.Tensor:
        return self._tensors[place]
