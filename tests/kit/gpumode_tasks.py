"""Small tasks of our own, in the layout of GPU MODE's reference-kernels."""

import json

from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.manifest import ENVIRONMENT, IMPLEMENTATION, OPERATION, PROTOCOL, RUN, WORKLOAD

UTILS = """
import torch

def matches(reference, tolerance):
    def check(data, output):
        wrong = ~torch.isclose(output.double(), reference(data).double(), rtol=tolerance, atol=tolerance)
        return not wrong.any(), f"{int(wrong.sum())} elements differ"
    return check
"""
SCALE = """
import torch
from utils import matches

def generate_input(size, seed, **others):
    generator = torch.Generator(device="cuda")
    generator.manual_seed(seed)
    return torch.randn(size, device="cuda", generator=generator), torch.empty(size, device="cuda")

def ref_kernel(data):
    x, out = data
    out[...] = 3 * x
    return out

check_implementation = matches(ref_kernel, 1e-2)
"""
BENCHMARKS = [{"size": 64, "seed": 1}, {"size": 128, "seed": 2}]


def write_task(root, name="scale", reference=SCALE, **stated):
    """Gives the task's folder. `root` is the checkout."""
    folder = root / "problems" / "practice" / name
    folder.mkdir(parents=True, exist_ok=True)
    files = {"submission.py": "@SUBMISSION@", "utils.py": "../utils.py", "reference.py": "reference.py"}
    task = {
        "files": [{"name": file, "source": source} for file, source in {**files, "eval.py": "../eval.py"}.items()],
        "lang": "py",
        "config": {"main": "eval.py"},
        "description": "Triple a vector.",
        "tests": [{"size": 7, "seed": 3}],
        "benchmarks": BENCHMARKS,
        **stated,
    }
    (folder / "task.yml").write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in task.items()))
    (folder / "reference.py").write_text(reference)
    (folder.parent / "utils.py").write_text(UTILS)
    return folder


def write_submission(folder, body, name="submission.py"):
    path = folder / name
    lines = "".join(f"    {line}\n" for line in body.strip().splitlines())
    path.write_text(f"import torch\n\ndef custom_kernel(data):\n{lines}")
    return path


def exported_bundle(folder, submission, hardware, *, observed="2026-03-01"):
    """A leaderboard's score as the public export has it: with no reference, no symbol and no aggregation."""
    source = File.of("source", "submission.py", "text/x-python", submission.read_text())
    url = f"https://github.com/gpu-mode/reference-kernels/blob/main/problems/practice/{folder.name}/task.yml"
    vector = {"shape": ["size"], "dtype": "fp32"}
    operation = OPERATION.build(
        {"name": f"gpumode-{folder.name}", "sourceRefs": [{"url": url}]},
        {
            "family": "elementwise",
            "axes": {axis: {"role": "variable", "type": "integer"} for axis in ("size", "seed")},
            "inputs": [{"name": "x", "tensor": vector}],
            "outputs": [{"name": "out", "tensor": vector}],
            "semantics": {"mutation": "none", "determinism": "unspecified"},
        },
    )
    suite = {
        "operationSpecDigest": operation.digest,
        "cases": [{"externalId": str(index), "axes": axes} for index, axes in enumerate(BENCHMARKS)],
        "correctness": {"comparator": "kernelbot_eval"},
        "aggregation": {"metric": "score", "statistic": "unspecified"},
    }
    workload = WORKLOAD.build({"name": "suite"}, suite, kind="WorkloadSuite")
    implementation = IMPLEMENTATION.build(
        {"name": "kernelbot-submission-1"},
        {
            "projectRevision": {"version": "submission-1"},
            "operation": {"specDigest": operation.digest},
            "callable": {"language": "python"},
            "support": {"hardwareArchitectures": [], "dtypes": ["fp32"]},
            "source": {"contentDigest": source.digest, "fileName": source.file_name},
            "licensing": {},
        },
    )
    protocol = PROTOCOL.build(
        {"name": "gpumode-kernelbot-leaderboard"},
        {
            "harness": {"name": "reference-kernels eval.py"},
            "measurement": {"timer": "wall_clock", "primaryStatistic": "unspecified"},
            "comparability": {"family": "gpumode_kernelbot"},
        },
    )
    environment = ENVIRONMENT.build({"name": "runner"}, {"hardware": hardware, "software": {}})
    run = RUN.build(
        {"name": "kernelbot-1-leaderboard"},
        {
            "implementationDigest": implementation.digest,
            "workloadDigest": workload.digest,
            "protocolDigest": protocol.digest,
            "environmentDigest": environment.digest,
            "status": "passed",
            "measurements": [{"metric": "score", "unit": "s", "statistic": "unspecified", "value": 2e-5}],
            "sourceNative": {"source": "gpumode-kernelbot", "benchmark": folder.name, "externalId": "submission/1"},
            "observedAt": f"{observed}T00:00:00Z",
        },
    )
    return Bundle(run, protocol, environment, operation, workload, implementation, artifacts=(source,))
