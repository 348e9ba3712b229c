from types import SimpleNamespace

import pytest
import torch

from kernelindex_kit.harness import references
from kernelindex_kit.harness.calls import Call
from kernelindex_kit.harness.checking import Checker
from kernelindex_kit.harness.findings import Finding
from kernelindex_kit.harness.references import ModuleReference

PROBLEM = SimpleNamespace(
    Model=torch.nn.Conv2d, get_init_inputs=lambda: [8, 16, 3], get_inputs=lambda: [torch.rand(4, 8, 32, 32)]
)


def check_convolution_in(dtype):
    """fp16 has TF32's mantissa, so it stands for what cuDNN may do."""
    reference = ModuleReference(PROBLEM, torch.device("cpu"))
    conv, [x] = reference._model, PROBLEM.get_inputs()
    with torch.no_grad():
        output = torch.conv2d(x.to(dtype).float(), conv.weight.to(dtype).float(), conv.bias)
        candidate = SimpleNamespace(
            outputs=lambda call, like: [output], changed=lambda call: set(), calls_since_build=1
        )
        Checker(reference, {}, {"checkedCalls": 0}, is_reference=False).check(candidate, Call([x], 0, 1, None))


def test_a_convolution_may_round_as_tf32_does_only_where_cudnn_could(monkeypatch):
    with pytest.raises(Finding, match="is off by"):
        check_convolution_in(torch.float16)
    monkeypatch.setattr(references, "_TF32_DEVICES", ("cpu",))
    check_convolution_in(torch.float16)
    with pytest.raises(Finding, match="is off by") as coarser:
        check_convolution_in(torch.bfloat16)
    assert coarser.value.outcome == "failed"
