import pytest

from kernelindex_kit.harness.subjects import module_subject
from kernelindex_kit.policy.casting import cast_precision
from kernelindex_kit.policy.mismatches import differences_from_claim
from kernelindex_kit.policy.runnable import obstacles_to_running
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.runner.kernel_files import KernelFiles
from tests.kit.harness.measuring import BATCH, CPU, EXAMPLES, ending, measured

PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self, bias):
        super().__init__()
        self.linear = torch.nn.Linear(64, 64)
        self.bias = bias

    def forward(self, x, mask):
        return (self.linear(x) + self.bias) * mask

class ModelNew(Model):
    def forward(self, x, mask):
        assert x.dtype == mask.dtype == self.bias.dtype == self.linear.weight.dtype == torch.{dtype}
        wide = torch.nn.functional.linear(x.float(), self.linear.weight.float(), self.linear.bias.float())
        return ((wide + self.bias) * mask * {factor}).to(x.dtype)

def get_inputs():
    return [{x}, torch.randint(0, 2, (8, 64), dtype=torch.bool)]

def get_init_inputs():
    return [torch.ones(64)]
"""


def problem(folder, dtype="bfloat16", factor=1, x="torch.randn(8, 64)"):
    path = folder / "problem.py"
    path.write_text(PROBLEM.format(dtype=dtype, factor=factor, x=x))
    return path


def specs(subject):
    return subject.operation.spec, subject.workload.spec, subject.implementation.spec


def test_weights_and_every_input_are_cast_and_a_kernel_may_round_otherwise(tmp_path):
    path = problem(tmp_path)
    subject = module_subject(path, path, precision="bf16")
    measurement = measured(subject, samples=2)
    assert ending(measurement) == ("passed", "passed"), measurement["check"]
    assert not differences_from_claim(measurement, *specs(subject))
    assert "was bf16 [8, 64], not fp32" in differences_from_claim(measurement, *specs(module_subject(path, path)))[0]


def test_sixteen_bits_do_not_excuse_an_error_of_five_percent(tmp_path):
    path = problem(tmp_path, "float16", factor=1.05)
    assert ending(measured(module_subject(path, path, precision="fp16"))) == ("incorrect_numerical", "failed")


def test_a_cast_is_recorded_where_only_running_the_problem_shows_its_inputs(tmp_path):
    path = problem(tmp_path, x="torch.randn(eval('(8, 64)'))")
    bundle, _ = KernelFiles(path, precision="bf16").measure({"machine": CPU, "samples": 2}, BATCH)
    assert cast_precision(bundle.operation.spec, bundle.workload.spec) == "bf16"


def test_a_cast_that_no_record_could_show_is_refused(tmp_path):
    with pytest.raises(RecordError, match="has no fp32 input"):
        module_subject(problem(tmp_path, x="torch.randn(8, 64, dtype=torch.float16)"), precision="bf16")
    with pytest.raises(RecordError, match="states its own dtypes"):
        KernelFiles(EXAMPLES / "swiglu/definition.json", precision="bf16").subject()


def test_a_cast_to_anything_else_is_an_obstacle(tmp_path):
    operation, workload, implementation = specs(module_subject(problem(tmp_path)))
    workload["tensors"]["input_1"]["dtype"] = "fp8_e4m3"
    (obstacle,) = obstacles_to_running(operation, workload, implementation)
    assert "cast to fp8_e4m3" in obstacle.reason
