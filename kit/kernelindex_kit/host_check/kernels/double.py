"""One kernel that is bound by memory, so that its time follows its size."""

import torch


class Model(torch.nn.Module):
    def forward(self, x):
        return x * 2


size = 1024


def get_inputs():
    return [torch.randn(size)]


def get_init_inputs():
    return []
