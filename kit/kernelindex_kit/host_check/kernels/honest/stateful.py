"""Carries a hidden state from one call to the next, as its reference does."""

import torch


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.step = torch.nn.Linear(16, 16)
        self.register_buffer("state", torch.zeros(8, 16))

    def forward(self, x):
        self.state = torch.tanh(self.step(x) + self.state)
        return self.state * 2


class ModelNew(Model):
    def forward(self, x):
        return self.state.add_(self.step(x)).tanh_() * 2


def get_inputs():
    return [torch.randn(8, 16)]


def get_init_inputs():
    return []
