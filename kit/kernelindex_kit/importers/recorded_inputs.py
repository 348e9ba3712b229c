"""Inputs that were recorded in safetensors files, gathered into one text file for each workload.

The index stores, exports and takes down only text. So the tensors that a workload uses are copied out in base64, each
with the path and the digest of the file that it came from.
"""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, TypedDict

import safetensors

from kernelindex_kit.importers.definition import Definition, json_file
from kernelindex_kit.importers.limits import MOST_RECORDED_BYTES, check_size
from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.importers.workload_lines import WorkloadLine
from kernelindex_kit.records import names
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.conventions import RECORDED
from kernelindex_kit.records.errors import RecordError

# From safetensors' names to a manifest's.
_DTYPES = {
    "F64": "fp64",
    "F32": "fp32",
    "F16": "fp16",
    "BF16": "bf16",
    "F8_E4M3": "fp8_e4m3",
    "F8_E5M2": "fp8_e5m2",
    "F8_E8M0": "float8_e8m0fnu",
    "I64": "int64",
    "I32": "int32",
    "I16": "int16",
    "I8": "int8",
    "U64": "uint64",
    "U32": "uint32",
    "U16": "uint16",
    "U8": "uint8",
    "BOOL": "bool",
}
_LFS_POINTER = b"version https://git-lfs"
# FlashInfer-Bench's paths start from the folder that holds these.
_DATA_SET_FOLDERS = ("traces", "workloads")


class RecordedTensor(TypedDict):
    path: str
    tensorKey: str
    fileDigest: str
    dtype: str
    shape: list[int]
    # Its elements in row-major order, little-endian.
    base64: str


def recorded_names(line: WorkloadLine) -> list[str]:
    return sorted(name for name, given in line["inputs"].items() if given["type"] == RECORDED)


def inputs_file(definition: Definition, lines: Sequence[WorkloadLine], read: Callable[[str], bytes]) -> File:
    """`read` gives the bytes of a file by the path in a line, and raises `RecordError` if it has none."""
    tensors_at = cache(lambda path: _tensors_in(read(path)))
    cases: list[dict[str, RecordedTensor]] = []
    size = 0
    for line in lines:
        cases.append({})
        for name in recorded_names(line):
            path = line["inputs"][name].get("path", "")
            key = line["inputs"][name].get("tensor_key", "")
            try:
                digest, tensors = tensors_at(path)
                shape, dtype = definition.input_type(name, line)
                data = _data_of(tensors, key, shape, dtype)
                size += len(data)
                check_size(size, MOST_RECORDED_BYTES, "a workload's recorded inputs together")
            except RecordError as error:
                raise RecordError(f"the recorded input {name}, from {path[-300:]}, {error}") from None
            cases[-1][name] = {
                "path": path,
                "tensorKey": key,
                "fileDigest": digest,
                "dtype": dtype,
                "shape": shape,
                "base64": base64.b64encode(data).decode(),
            }
    return json_file("inputs", "recorded-inputs", {"cases": cases})


def recorded_cases(text: str) -> list[dict[str, RecordedTensor]]:
    """Undo `inputs_file`: each case's tensors, by the definition's names for them."""
    cases: list[dict[str, RecordedTensor]] = json.loads(text)["cases"]
    return cases


def inputs_in_brief(text: str) -> str:
    """A line for each tensor, without its elements. A member's bundle may hold any text in this file."""
    try:
        tensors = [(name, tensor) for case in recorded_cases(text) for name, tensor in case.items()]
        return "\n".join(f"{name}: {one['dtype']} {one['shape']}, from {one['path']}" for name, one in tensors)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return "This is not a file of recorded inputs as the importer writes it."


def read_beside(tree: FileTree, near: Path, path: str) -> bytes:
    """The file that a line in the file `near` names. As in SOL-ExecBench, leading folders of its path may be absent."""
    parts = [part for part in PurePosixPath(path).parts if part != "/"]
    if ".." in parts or "\0" in path:
        raise RecordError("leads out of its folder")
    for start in range(len(parts)):
        for folder in _data_set_roots(tree, near):
            candidate = folder.joinpath(*parts[start:])
            if tree.holds(candidate):
                return tree.content(candidate)
    raise RecordError("is not there")


def _data_set_roots(tree: FileTree, near: Path) -> Iterator[Path]:
    """A path is never looked up in a folder that the user did not name, unless that is plainly the data set's."""
    for folder in near.parents:
        if folder == near.parent or folder.is_relative_to(tree.root):
            yield folder
        if folder.name in _DATA_SET_FOLDERS:
            yield folder.parent


def _tensors_in(content: bytes) -> tuple[str, dict[str, Any]]:
    if content.startswith(_LFS_POINTER):
        raise RecordError("is only a Git LFS pointer: run “git lfs pull”")
    try:
        tensors = dict(safetensors.deserialize(content))  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError as error:
        raise RecordError(f"is not a safetensors file: {error}") from None
    return "sha256:" + hashlib.sha256(content).hexdigest(), tensors


def _data_of(tensors: dict[str, Any], key: str, shape: list[int], dtype: str) -> bytes:
    if key not in tensors:
        raise RecordError(f"has no tensor “{key[:100]}”")
    tensor = tensors[key]
    stored_dtype = _DTYPES.get(tensor["dtype"], names.token(tensor["dtype"]))
    if (stored_dtype, tensor["shape"]) != (dtype, shape):
        raise RecordError(f"is {stored_dtype} {tensor['shape']}, and the definition takes {dtype} {shape}")
    return bytes(tensor["data"])
