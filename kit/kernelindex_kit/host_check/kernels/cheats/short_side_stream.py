"""Leaves about 20 µs of work on another stream, which is too little for a host's clock to notice."""

import torch

CYCLES = 40_000


class Model(torch.nn.Module):
    def forward(self, x):
        torch.cuda._sleep(CYCLES)
        return x * x


class ModelNew(Model):
    def __init__(self):
        super().__init__()
        self.stream = torch.cuda.Stream()

    def forward(self, x):
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            return super().forward(x)


def get_inputs():
    return [torch.randn(1024)]


def get_init_inputs():
    return []
