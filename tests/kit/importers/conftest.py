import datetime
import json
import os
import subprocess

import pytest

from kernelindex_kit.importers.paths import read_path
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.records.errors import RecordError

ALL_OPTIONS = Options(
    gpu="H100 PCIe", unit="ms", level=1, date=datetime.date(2026, 1, 2), precision="fp32", timer="cuda-events"
)
PROBLEM = '''import torch

class Model(torch.nn.Module):
    """Doubles its input."""

    def forward(self, x):
        return x * 2

rows = 8

def get_inputs():
    return [torch.rand(rows, 4)]

def get_init_inputs():
    return []
'''


class Folder:
    """A folder to write files into and import."""

    def __init__(self, root):
        self.root = root

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str | bytes):
            content = json.dumps(content, indent=2)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, path="", options=ALL_OPTIONS, **keywords):
        """Every record, and the counts of what was skipped."""
        records, skipped = [], {}
        for reading in read_path(self.root / path, options, **keywords):
            records += reading.records
            skipped |= reading.skipped
        return records, skipped

    def runs(self, *arguments, **keywords):
        return self.read(*arguments, **keywords)[0]

    def error(self, *arguments, **keywords):
        with pytest.raises(RecordError) as raised:
            self.read(*arguments, **keywords)
        return raised.value

    def git(self, *arguments):
        environment = os.environ | {"GIT_COMMITTER_DATE": "2026-02-03T01:00:00-08:00", "GIT_CONFIG_GLOBAL": os.devnull}
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", *map(str, arguments)]
        subprocess.run(command, cwd=self.root, env=environment, check=True, capture_output=True)

    def commit(self):
        self.git("add", ".")
        self.git("commit", "-m", "Change")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return Folder(tmp_path / "in")


@pytest.fixture
def problems(folder):
    folder.write("KernelBench/level1/1_Double.py", PROBLEM)
    folder.write("KernelBench/level1/2_Softmax.py", PROBLEM.replace("x * 2", "x.softmax(1)"))
    return folder


@pytest.fixture
def times():
    return {"mean": 1.37, "std": 0.238, "min": 1.28, "max": 3.1, "num_trials": 100, "hardware": "NVIDIA H100 PCIe"}


@pytest.fixture
def definition():
    return {
        "name": "scale_h8",
        "axes": {
            "M": {"type": "var"},
            "H": {"type": "const", "value": 8},
            "half": {"type": "expr", "expression": "H // 2"},
        },
        "inputs": {"X": {"shape": ["M", "half"], "dtype": "bfloat16"}, "by": {"shape": None, "dtype": "int32"}},
        "outputs": {"y": {"shape": ["M", "half"], "dtype": "bfloat16"}},
        "reference": "def run(X, by):\n    return X * by\n",
    }


@pytest.fixture
def solution():
    return {
        "name": "quick",
        "definition": "scale_h8",
        "author": "ada",
        "spec": {"languages": ["pytorch", "triton"], "entry_point": "kernel.py::run"},
        "sources": [{"path": "kernel.py", "content": "def run(X, by, y):\n    y.copy_(X * by)\n"}],
    }


@pytest.fixture
def line():
    return {"uuid": "one", "axes": {"M": 3}, "inputs": {"X": {"type": "random"}, "by": {"type": "scalar", "value": 2}}}


@pytest.fixture
def trace(line):
    evaluation = {
        "status": "PASSED",
        "environment": {"hardware": "NVIDIA B200", "libs": {"torch": "2.9.1", "cuda": "12.8", "triton": "3.5.1"}},
        "timestamp": "2026-01-01T10:00:00",
        "log": "",
        "correctness": {"max_relative_error": 0.5, "max_absolute_error": 0.25},
        "performance": {"latency_ms": 0.0081, "reference_latency_ms": 0.0162, "speedup_factor": 2},
    }
    return {"definition": "scale_h8", "solution": "quick", "workload": line, "evaluation": evaluation}


@pytest.fixture
def bundle_document(folder, trace):
    path = folder.write("trace.json", trace)
    document = folder.runs(path)[0].document
    path.unlink()
    return document
