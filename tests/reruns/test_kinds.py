"""Each kind of record, from its tool's own files to a verdict, through `ingest` and a real worker.

The kinds share one test, since starting a worker costs more than any of their jobs.
"""

import json

import pytest
from django.core.management import call_command

from kernelindex_kit.policy.hardware import card_of
from reruns.approval import approve_rerun
from reruns.requesting import request_rerun
from runs.models import Run
from tests.data_set import WITH_TVM_FFI, DataSet, solution_of
from tests.kit.gpumode_tasks import exported_bundle, write_submission, write_task
from tests.kit.runner.machines import cpu_environment, ended

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.harness, pytest.mark.one_setup]

PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.randn(256))

    def forward(self, x):
        return x * self.weight

def get_inputs():
    return [torch.randn(16, 256)]

def get_init_inputs():
    return []
"""
ONLY_FOR_BF16 = """
class ModelNew(Model):
    def forward(self, x):
        assert x.dtype == self.weight.dtype == torch.bfloat16
        return torch.mul(self.weight, x)
"""


def bf16_evaluation(folder, hardware):
    (folder / "1_Scale.py").write_text(PROBLEM)
    (folder / "level_1_problem_1_sample_0_kernel.py").write_text(PROBLEM + ONLY_FOR_BF16)
    times = {"mean": 0.02, "std": 0.001, "min": 0.019, "max": 0.03, "num_trials": 100, "hardware": hardware}
    sample = {"sample_id": 0, "compiled": True, "correctness": True, "runtime": 0.02, "runtime_stats": times}
    (folder / "eval_results.json").write_text(json.dumps({"1": [sample]}))
    return ["--precision", "bf16", "--timer", "cuda-events", "--date", "2026-01-02"]


def gpumode_submission(folder, hardware):
    """As the public export has it, beside the checkout that gives its reference."""
    task = write_task(folder)
    submission = write_submission(task, "return torch.mul(data[0], 3, out=data[1])")
    bundle = exported_bundle(task, submission, cpu_environment()["hardware"])
    (folder / "run.json").write_text(json.dumps(bundle.document))
    return []


def trace_with_recorded_inputs(folder, hardware):
    DataSet(folder, hardware=hardware)
    return []


def cpp_solution(folder, hardware):
    DataSet(folder, solution_of(WITH_TVM_FFI, language="cpp"), hardware=hardware)
    return []


# Each writes the files of one run on the named hardware into the folder, and gives the options that `ingest` needs.
KINDS = [trace_with_recorded_inputs, cpp_solution, bf16_evaluation, gpumode_submission]


def test_each_kind_goes_from_ingest_to_a_verdict(workers, broker, user, admin_user, tmp_path, subtests):
    workers.start("runner", broker)
    hardware = f"CPU {card_of(cpu_environment()['hardware']).name}"
    for kind in KINDS:
        with subtests.test(kind.__name__):
            folder = tmp_path / kind.__name__
            folder.mkdir()
            earlier = list(Run.objects.values_list("pk", flat=True))
            call_command("ingest", folder, *kind(folder, hardware))
            rerun = request_rerun(run=Run.objects.whole().exclude(pk__in=earlier).get(), user=user)
            if rerun.state == "requested":
                approve_rerun(rerun=rerun, actor=admin_user, reason="Read it")

            rerun = ended(rerun)
            assert rerun.state == "finished", rerun.reason
            # The claimed times are made up, so any verdict will do that found the output right and compared them.
            assert rerun.verdict.measured_ns, rerun.verdict.reason
    call_command("audit")
