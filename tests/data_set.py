"""A small data set in FlashInfer-Bench's layout: one definition, which gathers rows of a table and doubles them."""

import json
import struct

BLOB = "./blob/workloads/gather/gather_h256.safetensors"
ROWS = [5, 0, 63, 5]
DEFINITION = {
    "name": "gather_h256",
    "op_type": "gather",
    "axes": {"rows": {"type": "var"}, "N": {"type": "var"}, "H": {"type": "const", "value": 256}},
    "inputs": {"table": {"shape": ["rows", "H"], "dtype": "float32"}, "indices": {"shape": ["N"], "dtype": "int32"}},
    "outputs": {"out": {"shape": ["N", "H"], "dtype": "float32"}},
    "reference": "def run(table, indices):\n    return table[indices.long()] * 2\n",
}
LINE = {
    "uuid": "1a8114df-0000-4000-8000-000000000000",
    "axes": {"rows": 64, "N": len(ROWS)},
    "inputs": {"table": {"type": "random"}, "indices": {"type": "safetensors", "path": BLOB, "tensor_key": "indices"}},
}
IN_PYTHON = {"main.py": "def run(table, indices):\n    return table.index_select(0, indices).mul_(2)\n"}
WITH_TVM_FFI = {
    "main.cpp": """
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/function.h>

void gather(tvm::ffi::TensorView table, tvm::ffi::TensorView indices, tvm::ffi::TensorView out) {
    auto from = static_cast<const float*>(table.data_ptr());
    auto rows = static_cast<const int*>(indices.data_ptr());
    auto to = static_cast<float*>(out.data_ptr());
    for (int64_t place = 0; place < out.numel(); place++) {
        to[place] = from[rows[place / 256] * 256 + place % 256] * 2;
    }
}

TVM_FFI_DLL_EXPORT_TYPED_FUNC(run, gather);
"""
}


def safetensors_file(**tensors):
    """Each tensor is its dtype, its shape and its bytes."""
    header, data = {}, b""
    for key, (dtype, shape, content) in tensors.items():
        header[key] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data) + len(content)]}
        data += content
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


INDICES = ("I32", [len(ROWS)], struct.pack(f"<{len(ROWS)}i", *ROWS))


def solution_of(files, **spec):
    return {
        "name": "quick",
        "definition": DEFINITION["name"],
        "author": "ada",
        "spec": {"language": "python", "entry_point": f"{next(iter(files))}::run", **spec},
        "sources": [{"path": path, "content": content} for path, content in files.items()],
    }


class DataSet:
    def __init__(self, root, solution=None, *, line=LINE, hardware="NVIDIA B200"):
        evaluation = {
            "status": "PASSED",
            "environment": {"hardware": hardware},
            "timestamp": "2026-01-05T10:00:00",
            "performance": {"latency_ms": 0.02},
        }
        workload = {"definition": DEFINITION["name"], "workload": line, "solution": None, "evaluation": None}
        trace = workload | {"solution": "quick", "evaluation": evaluation}
        self.root = root
        self.definition = self._write("definitions/gather/gather_h256.json", DEFINITION)
        self.solution = self._write("solutions/gather/quick.json", solution or solution_of(IN_PYTHON))
        self.workloads = self._write("workloads/gather/gather_h256.jsonl", workload)
        self.traces = self._write("traces/gather/gather_h256.jsonl", trace)
        self.blob = self._write(BLOB, safetensors_file(indices=INDICES))

    def _write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode() + b"\n")
        return path
