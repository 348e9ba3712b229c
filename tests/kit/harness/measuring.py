import atexit
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from kernelindex_kit.harness import Batch, Machine
from kernelindex_kit.harness.subjects import module_subject
from kernelindex_kit.host_check.trials import SPIN

FIXTURES = Path(__file__).parent / "fixtures"
EXAMPLES = Path(__file__).parents[3] / "examples"

CPU, GPU = Machine("cpu", threads=1), Machine("cuda")
GPU_MARKS = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")]
on_both = pytest.mark.parametrize(
    "machine", [pytest.param(CPU, id="cpu"), pytest.param(GPU, id="gpu", marks=GPU_MARKS)]
)
on_gpu = pytest.mark.parametrize("machine", [pytest.param(GPU, id="gpu", marks=GPU_MARKS)])

# The tests share its launchers, which spares each of them loading PyTorch twice.
BATCH = Batch()
atexit.register(BATCH.close)


def shared_batch(**options):
    """Stands in for `Batch` in a command, which must not close the launchers that other tests use."""
    return SimpleNamespace(measure=BATCH.measure, close=lambda: None)


def kernel(path, **options):
    """Measures a file's ModelNew against the file's own problem, or against spin.py where it has none."""
    path = FIXTURES / path
    return measured(module_subject(path if "def get_inputs" in path.read_text() else SPIN, path), **options)


def measured(subject, *, machine=CPU, samples=10, batch=BATCH, **options):
    return batch.measure(subject.task(machine=machine, samples=samples, **options))


def written(folder, forward, *, new="", inputs="torch.randn(256)", init="pass"):
    """A problem whose Model returns `forward` and whose ModelNew, if any, returns `new`."""
    path = folder / "problem.py"
    path.write_text(
        "import os, time, torch\n"
        f"class Model(torch.nn.Module):\n def __init__(self):\n  super().__init__(); {init}\n"
        f" def forward(self, x): return {forward}\n"
        f"class ModelNew(Model):\n def forward(self, x): return {new or None}\n"
        f"def get_inputs(): return [{inputs}]\n"
        "def get_init_inputs(): return []\n"
    )
    return module_subject(path, path if new else None)


def ending(measurement):
    return measurement["status"], measurement["check"]["outcome"]


def samples_of(measurement):
    assert measurement["status"] == "passed", (measurement["check"], measurement["log"])
    return measurement["cases"][0]["samplesNs"]
