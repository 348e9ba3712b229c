import pytest
from torch.utils import cpp_extension

from kernelindex_kit.harness import RunnerTrouble
from kernelindex_kit.harness.inline_cuda import refuse_inline_cuda
from tests.kit.harness.measuring import measured, written


@pytest.mark.harness
@pytest.mark.one_setup
def test_inline_cuda_on_a_cpu_is_the_machines_trouble(tmp_path):
    build = "from torch.utils.cpp_extension import load_inline; load_inline('k', '', '__global__ void k() {}')"
    subject = written(tmp_path, "x * 2", new="x + x", init=f"{build} if type(self) is ModelNew else None")
    with pytest.raises(RunnerTrouble, match="Inline CUDA needs a GPU"):
        measured(subject)


def test_only_a_build_with_cuda_in_it_is_refused(monkeypatch):
    monkeypatch.setattr(cpp_extension, "load", lambda name, sources: "built")
    monkeypatch.setattr(cpp_extension, "load_inline", lambda name, cpp_sources, cuda_sources=None: "built")
    refuse_inline_cuda({"code": "from torch.utils import cpp_extension", "solution": ""})

    assert cpp_extension.load("k", ["k.cpp"]) == "built"
    assert cpp_extension.load_inline("k", "void k() {}", cuda_sources=[]) == "built"
    for sources in ("k.cu", ["k.cpp", "k.cu"]):
        with pytest.raises(RunnerTrouble, match="needs a GPU"):
            cpp_extension.load("k", sources=sources)
