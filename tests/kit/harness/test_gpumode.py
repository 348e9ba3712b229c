import json

import numpy
import pytest
import torch

from kernelindex_kit.harness.gpumode.packing import fill, outline_of, pack, unpack
from kernelindex_kit.harness.gpumode.redirecting import on_device, secret_draws
from kernelindex_kit.harness.gpumode.subject import task_subject
from kernelindex_kit.harness.tensors import flatten
from kernelindex_kit.policy.mismatches import differences_from_claim
from kernelindex_kit.records.bundle import parse_bundle
from kernelindex_kit.runner import cli
from kernelindex_kit.runner.commands import measure
from tests.kit.gpumode_tasks import SCALE, write_submission, write_task
from tests.kit.harness.measuring import EXAMPLES, ending, measured, on_both, shared_batch

pytestmark = pytest.mark.harness

CPU = torch.device("cpu")
NESTED = """
from dataclasses import dataclass
import torch

@dataclass
class Config:
    gain: float
    bias: torch.Tensor

class Cache(torch.nn.Module):
    def __init__(self, size):
        super().__init__()
        self.register_buffer("rows", torch.zeros(2, size))
        self.length = 0

    def forward(self, row):
        self.rows[self.length] = row
        self.length += 1
        return self.rows

def generate_input(sizes, masked, mode, seed):
    torch.manual_seed(seed)
    x = torch.randn(*sizes).cuda().T
    cache = Cache(len(x)).to("cuda")
    cache(torch.randn(len(x), device="cuda:0"))
    return x, {"config": Config(2.5, torch.randn(len(x), device="cuda")), "mode": mode}, [cache]

def ref_kernel(data):
    x, settings, (cache,) = data
    config = settings["config"]
    row = x.double().sum(1) * config.gain + config.bias
    return row, {"rows": cache(row)}

def check_implementation(data, output):
    row, named = ref_kernel(data)
    is_right = (output[0] - row).abs().max() < 1e-3 and torch.allclose(output[1]["rows"], named["rows"], atol=1e-3)
    return "" if is_right else "It differs"
"""
FOR_NESTED = """
from reference import Config
x, settings, (cache,) = data
config = settings["config"]
assert isinstance(config, Config) and settings["mode"] == "fast" and cache.length == 1 and x.stride() == (1, 32)
row = x.sum(1).cuda() * config.gain + config.bias
x.zero_()
torch.cuda.synchronize()
return row, {"rows": cache(row)}
"""


def submitted(folder, body, **options):
    subject = task_subject(folder / "task.yml", write_submission(folder, body), case=None, tests=False)
    return subject, measured(subject, samples=2, **options)


@on_both
def test_a_submission_gets_its_data_as_the_task_nests_it_and_may_do_what_the_task_allows(tmp_path, machine):
    line = {"sizes": [8, 32], "masked": False, "mode": "fast", "seed": 5}
    folder = write_task(tmp_path, reference=NESTED, benchmarks=[line])
    subject, measurement = submitted(folder, FOR_NESTED, machine=machine)
    assert ending(measurement) == ("passed", "passed"), measurement["check"]["reason"]
    specs = (subject.operation.spec, subject.workload.spec, subject.implementation.spec)
    assert differences_from_claim(measurement, *specs) == []
    assert measurement["protocol"]["correctness"]["comparator"] == "kernelbot_eval"


@pytest.mark.parametrize(
    ("tolerance", "body", "status", "words"),
    [
        ("1e-2", "return data[0].half() * 3", "passed", ""),
        ("1e-2", "return data[0] * 3.06", "incomplete_evidence", "within 4 times the tolerance"),
        ("0", "return data[0] * 3.00001", "incomplete_evidence", "differs only by rounding"),
        ("1e-2", "return data[0] * 2", "incorrect_numerical", "elements differ"),
        ("1e-2", "return (data[0] * 3).long()", "incorrect_dtype", "in that dtype"),
        ("1e-2", "return globals().setdefault('kept', data[0] * 3)", "incorrect_numerical", "elements differ"),
        ("1e-2", "return data[1]", "incorrect_numerical", "elements differ"),
        ("1e3", "return data[0] * 3", "incomplete_evidence", "would also pass zeros"),
    ],
    ids=["16 bits", "near miss", "rounding", "wrong", "integers", "cached", "unwritten", "loose check"],
)
def test_the_tasks_own_check_decides_and_only_a_clear_miss_is_incorrect(tmp_path, tolerance, body, status, words):
    _, measurement = submitted(write_task(tmp_path, reference=SCALE.replace("1e-2", tolerance)), body)
    assert measurement["status"] == status
    assert words in measurement["check"]["reason"]


def test_the_elements_that_come_late_are_not_those_of_a_larger_output(tmp_path):
    reference = SCALE.replace("torch.empty(size,", "torch.empty(2, size,")
    peeks = """
server = next(found for found in __import__("gc").get_objects() if type(found).__name__ == "CandidateServer")
assert server._shared.late_places.data_ptr() == data[0].data_ptr()
return data[1].copy_(data[0] * 3)
"""
    _, measurement = submitted(write_task(tmp_path, reference=reference), peeks)
    assert ending(measurement) == ("passed", "passed"), measurement["check"]["reason"]


def test_a_check_that_answers_with_a_bare_boolean_passes_nothing(tmp_path):
    reference = f"{SCALE}\ndef check_implementation(data, output):\n    return False\n"
    _, measurement = submitted(write_task(tmp_path, reference=reference), "return data[0]")
    assert ending(measurement) == ("invalid_reference", "unproven")


def test_measure_takes_a_tasks_folder_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(measure, "Batch", shared_batch)
    command = ["measure", str(EXAMPLES / "bias_gelu"), "--tests", "--samples", "2", "--device", "cpu", "--threads", "1"]
    assert cli.main([*command, "--out", str(tmp_path)]) == 0
    bundles = [parse_bundle(json.loads(path.read_text())) for path in sorted(tmp_path.iterdir())]
    assert [bundle.implementation.title for bundle in bundles] == ["bias_gelu · submission", "bias_gelu · reference"]
    assert cli.main([*command, "--out", str(tmp_path)]) == 0
    assert capsys.readouterr().out.count("(measured before)") == 2


@pytest.mark.parametrize(
    ("stated", "options", "words"),
    [
        ({"multi_gpu": True}, [], "needs several GPUs"),
        ({}, ["--case", "3"], "has 2 benchmarks, so there is no case 3"),
        ({"tests": None}, ["--tests"], "has no tests"),
        ({}, ["--precision", "bf16"], "do not go with a GPU MODE task"),
    ],
)
def test_measure_says_why_it_cannot_measure_a_task(tmp_path, capsys, stated, options, words):
    folder = write_task(tmp_path, **stated)
    submission = write_submission(folder, "return data")
    command = ["measure", folder, "--candidate", submission, "--out", tmp_path / "run.json", *options]
    assert cli.main(list(map(str, command))) == 2
    assert words in capsys.readouterr().err


def test_a_generator_draws_anew_from_the_same_seed():
    def draw():
        with secret_draws(CPU), on_device(CPU):
            torch.manual_seed(1)
            numpy.random.seed(1)
            own = torch.Generator(device="cuda").manual_seed(1)
            draws = [torch.rand(1, generator=own, device="cuda"), torch.rand(1)]
            return [*map(float, draws), numpy.random.rand(), numpy.random.default_rng(1).random()]

    assert all(first != second for first, second in zip(draw(), draw(), strict=True))
    assert torch.Generator().manual_seed(1).initial_seed() == 1


def test_a_tensor_that_the_data_holds_twice_is_passed_once():
    x = torch.ones(2)
    arguments = pack((x, {"again": x, "size": (1, 2)}))
    first, named = unpack(arguments)
    assert len(arguments) == 2
    assert first is named["again"]
    assert named["size"] == (1, 2)


def test_flat_outputs_are_nested_again_for_the_check():
    result = ([torch.tensor([1j]), None], {"b": 2.0, "a": torch.tensor([3])})
    assert fill(outline_of(result), iter(flatten(result))) == result
