"""Compiles a Triton kernel, which needs a C compiler and the driver's library inside the sandbox."""

import torch
import triton
import triton.language as tl
from reference import Model


@triton.jit
def square_and_add(x, out, BLOCK: tl.constexpr):
    places = tl.arange(0, BLOCK)
    values = tl.load(x + places)
    tl.store(out + places, values * values + values)


class ModelNew(Model):
    def forward(self, x):
        out = torch.empty_like(x)
        square_and_add[(1,)](x, out, BLOCK=x.numel())
        return out
