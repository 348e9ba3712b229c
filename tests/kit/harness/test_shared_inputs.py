import os

import pytest
import torch

from kernelindex_kit.harness.devices import open_device
from kernelindex_kit.harness.tensors import Shared, bits, layout_of
from tests.kit.harness.measuring import on_both

DRAWS = {
    "transposed": lambda: torch.randn(300, 70).T,
    "sliced": lambda: torch.randn(300, 70)[:, ::2],
    "expanded": lambda: torch.randn(70).expand(300, 70),
    "fp8": lambda: torch.randn(5000).to(torch.float8_e4m3fn),
    "complex": lambda: torch.randn(5000, dtype=torch.complex64),
    "huge": lambda: torch.randn(256 * 4096).bfloat16(),
}


@on_both
@pytest.mark.parametrize("kind", DRAWS)
def test_inputs_are_incomplete_until_the_clock_is_about_to_start(kind, machine):
    with torch.enable_grad():
        device = open_device(machine.device, torch.get_num_threads())
    with device.torch_device:
        inputs = [torch.tensor(3), torch.empty(0, 4), DRAWS[kind](), torch.rand(9) < 0.5]
    layouts = [layout_of(given) for given in inputs]
    descriptor, size = device.allocate_shared(Shared.size_for(device, layouts))
    judges, candidates = (Shared(device, layouts, descriptor, size) for _ in range(2))
    os.close(descriptor)
    late_values = judges.write(inputs)
    assert candidates.inputs[2].to(torch.complex64).isnan().any()
    late_places = candidates.late_places
    late_places.copy_(torch.frombuffer(bytearray(late_values), dtype=late_places.dtype))
    assert all(torch.equal(bits(seen), bits(given)) for seen, given in zip(candidates.inputs, inputs, strict=True))
    assert not inputs[2].to(torch.complex64).isnan().any()
