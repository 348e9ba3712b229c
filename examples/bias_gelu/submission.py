"""A submission to the task beside it. It makes two passes over the data, where the reference makes six."""

import torch


def custom_kernel(data: tuple[torch.Tensor, dict[str, torch.Tensor], torch.Tensor]) -> torch.Tensor:
    x, weights, out = data
    torch.add(x, weights["bias"], out=out)
    return torch.nn.functional.gelu(out)
