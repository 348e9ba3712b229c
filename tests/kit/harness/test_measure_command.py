import argparse
import json

import pytest

from kernelindex_kit.host_check.trials import SPIN
from kernelindex_kit.importers.measurement import read_samples
from kernelindex_kit.records.bundle import parse_bundle
from kernelindex_kit.runner import cli
from kernelindex_kit.runner.commands import measure
from tests.kit.harness.measuring import EXAMPLES, FIXTURES, on_both, shared_batch, written

SWIGLU = EXAMPLES / "swiglu"


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setattr(measure, "Batch", shared_batch)

    def run(*arguments, device="cpu"):
        parser, out = argparse.ArgumentParser(), tmp_path / "bundle.json"
        measure.configure(parser)
        options = ["--out", out, "--samples", 3, "--device", device, "--threads", 1]
        status = measure.run(parser.parse_args(map(str, [*options, *arguments])))
        return status, parse_bundle(json.loads(out.read_text())) if out.exists() else None

    return run


def samples_in(bundle):
    return read_samples(next(file.text for file in bundle.artifacts if file.role == "raw_samples"))


@on_both
def test_a_suite_gives_a_bundle_with_samples_for_each_case(command, machine):
    status, bundle = command(SWIGLU / "definition.json", "--candidate", SWIGLU / "solution.json", device=machine.device)
    assert (status, bundle.run.spec["status"], bundle.workload.kind) == (0, "passed", "WorkloadSuite")
    assert {name: len(samples) for name, samples in samples_in(bundle).items()} == {"tokens-16": 3, "tokens-512": 3}
    assert {"source", "reference", "workloads", "logs", "telemetry"} < {file.role for file in bundle.artifacts}


def test_a_solution_of_several_files_may_return_its_values_for_custom_inputs(command, tmp_path):
    reference = "import torch\ndef make(axes, device): return {'Rows': torch.randperm(axes['N'])}\n"
    reference += "def run(Rows, X): return X[Rows], X.sum()\n"
    vector = {"shape": ["N"], "dtype": "float32"}
    definition = {"name": "gather", "axes": {"N": {"type": "var"}}, "custom_inputs_entrypoint": "make"}
    definition |= {"inputs": {"Rows": {**vector, "dtype": "int64"}, "X": vector}, "reference": reference}
    definition |= {"outputs": {"y": vector, "total": {**vector, "shape": []}}}
    sources = {"main.py": "from .parts import run", "parts.py": "def run(r, x): return {'total': x.sum(), 'y': x[r]}"}
    solution = {
        "name": "split",
        "spec": {"language": "python", "entry_point": "main.py::run", "destination_passing_style": False},
        "sources": [{"path": path, "content": content} for path, content in sources.items()],
    }
    line = {"axes": {"N": 50}, "inputs": {"Rows": {"type": "custom"}, "X": {"type": "random"}}}
    for name, document in [("d.json", definition), ("s.json", solution), ("workload.jsonl", line)]:
        (tmp_path / name).write_text(json.dumps(document), encoding="utf-8-sig")
    status, bundle = command(tmp_path / "d.json", "--candidate", tmp_path / "s.json")
    assert (status, bundle.workload.spec["axes"]) == (0, {"n": 50})


def test_inputs_that_the_source_does_not_show_are_taken_from_the_run(command, tmp_path):
    written(tmp_path, "x * x", inputs="torch.randn(len(os.sep) + 6, 3).T")
    status, bundle = command(tmp_path / "problem.py")
    assert (status, bundle.workload.spec["tensors"]) == (0, {"input_1": {"shape": [3, 7], "dtype": "fp32"}})


def test_a_kernel_that_does_not_load_gives_a_failed_bundle_and_its_log(command, tmp_path, capsys):
    (tmp_path / "kernel.py").write_text("class ModelNew(:")
    status, bundle = command(SPIN, "--candidate", tmp_path / "kernel.py")
    assert (status, bundle.run.spec["status"]) == (1, "compile_error")
    assert "SyntaxError" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "absent.py: No such file"),
        ([EXAMPLES / "README.md"], "is not valid Python"),
        ([SWIGLU / "kernel.py"], "The reference failed with AttributeError"),
        ([SWIGLU / "definition.json"], "needs --candidate"),
        ([SWIGLU / "definition.json", "--candidate", SPIN], "is not valid JSON"),
        ([SWIGLU / "definition.json", "--candidate", SWIGLU / "solution.json", "--case", 3], "there is no case 3"),
        ([SPIN, "--out", "/absent/bundle.json"], "cannot be written"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(command, capsys, arguments, message):
    assert command(*arguments) == (2, None)
    assert message in capsys.readouterr().err


def test_the_bundle_credits_the_named_author(tmp_path):
    out = tmp_path / "run.json"
    options = ["--device", "cpu", "--threads", "1", "--samples", "1", "--out", str(out)]
    assert cli.main(["measure", str(SPIN), "--author", "Ada", *options]) == 0
    assert json.loads(out.read_text())["implementation"]["metadata"]["authors"] == [{"name": "Ada"}]


def test_each_case_of_a_suite_is_compiled_for_its_own_shapes(command, tmp_path):
    solution = json.loads((SWIGLU / "solution.json").read_text())
    solution["sources"] = [{"path": "kernel.py", "content": (FIXTURES / "refuses_dynamic_shapes.py").read_text()}]
    (tmp_path / "solution.json").write_text(json.dumps(solution))
    status, bundle = command(SWIGLU / "definition.json", "--candidate", tmp_path / "solution.json")
    assert (status, len(samples_in(bundle))) == (0, 2)
