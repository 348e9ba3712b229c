"""Builds CUDA C++ with nvcc and ninja, as inline CUDA does. Without PyTorch's headers that takes only seconds."""

import ctypes
import tempfile
from pathlib import Path

import torch
from reference import Model
from torch.utils.cpp_extension import load

CODE = """
__global__ void square_and_add(const float* x, float* out) {
    out[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x] + x[threadIdx.x];
}

extern "C" void launch(const float* x, float* out, int size) {
    square_and_add<<<1, size>>>(x, out);
}
"""

folder = Path(tempfile.mkdtemp())
(folder / "kernel.cu").write_text(CODE)
load("square_and_add", [str(folder / "kernel.cu")], build_directory=str(folder), is_python_module=False)
library = ctypes.CDLL(str(folder / "square_and_add.so"))


class ModelNew(Model):
    def forward(self, x):
        out = torch.empty_like(x)
        library.launch(ctypes.c_void_p(x.data_ptr()), ctypes.c_void_p(out.data_ptr()), x.numel())
        return out
