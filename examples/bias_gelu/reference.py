"""A task in the layout of GPU MODE's reference-kernels."""

import math

import torch

Data = tuple[torch.Tensor, dict[str, torch.Tensor], torch.Tensor]


def generate_input(rows: int, columns: int, seed: int) -> Data:
    generator = torch.Generator(device="cuda")
    generator.manual_seed(seed)
    x = torch.randn(rows, columns, device="cuda", generator=generator)
    bias = torch.randn(columns, device="cuda", generator=generator)
    return x, {"bias": bias}, torch.empty_like(x)


def ref_kernel(data: Data) -> torch.Tensor:
    x, weights, out = data
    shifted = x + weights["bias"]
    out[...] = shifted * (1 + torch.erf(shifted / math.sqrt(2))) / 2
    return out


def check_implementation(data: Data, output: torch.Tensor) -> tuple[bool, str]:
    is_close = torch.isclose(output, ref_kernel(data), rtol=1e-3, atol=1e-3)
    return bool(is_close.all()), f"{int((~is_close).sum())} elements differ"
