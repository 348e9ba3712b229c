import datetime
from dataclasses import replace

import pytest

from kernelindex_kit.importers.reading import Options
from kernelindex_kit.policy.casting import cast_precision
from kernelindex_kit.policy.runnable import obstacles_to_running
from runs.models import Run, RunAlias
from runs.publishing.publish import publish
from tests.records import fresh, make_run

RESULTS = "runs/mine/eval_results.json"
DATED = Options(date=datetime.date(2026, 1, 2), precision="fp32", timer="cuda-events")


@pytest.fixture
def passed(times):
    return {"sample_id": 0, "compiled": True, "correctness": True, "runtime": 1.37, "runtime_stats": times}


def failed(**metadata):
    return {"compiled": False, "correctness": False, "metadata": metadata, "runtime": -1.0, "runtime_stats": {}}


def test_all_that_the_file_leaves_unsaid_is_asked_for_together(problems, passed):
    problems.write(RESULTS, {"1": passed})
    assert problems.error(RESULTS, Options()).names == ("level", "precision", "date")


def test_a_date_in_the_future_is_one_problem(problems, passed):
    problems.write(RESULTS, {"1": passed, "2": passed})
    error = problems.error(RESULTS, replace(DATED, level=1, date=datetime.date(2999, 1, 1)))
    assert str(error) == "is given the date 2999-01-01, which is in the future"


def test_kernels_beside_the_results_give_the_level_and_the_source(problems, passed):
    problems.write(RESULTS, {"1": [passed, passed | {"sample_id": 1}]})
    problems.write("runs/mine/level_1_problem_1_sample_0_kernel.py", "class ModelNew: ...\n")
    held, named = problems.runs(RESULTS, DATED)
    assert held.artifacts[0].text == "class ModelNew: ...\n"
    assert held.run.spec["sourceNative"]["source"] == "kernelbench-eval"
    assert held.run.spec["correctness"] == {"comparator": "kernelbench_allclose"}
    assert named.implementation.spec["projectRevision"] == {"version": "mine sample 1"}


@pytest.mark.parametrize(
    ("metadata", "status"),
    [
        ({"compilation_error": "no ModelNew"}, "compile_error"),
        ({"cuda_error": "illegal memory access"}, "runtime_error"),
        ({"other_error": "CUDA out of memory"}, "resource_exceeded"),
        ({"error": "Evaluation timed out"}, "timeout"),
    ],
)
def test_a_failure_is_a_failed_run_with_no_time(problems, metadata, status):
    problems.write(RESULTS, {"1": [failed(hardware="NVIDIA L4", **metadata)]})
    (bundle,) = problems.runs(RESULTS)
    assert bundle.run.spec["status"] == status
    assert "timing" not in bundle.run.spec


def test_a_failure_with_no_gpu_does_not_borrow_its_neighbours(problems, passed):
    problems.write(RESULTS, {"1": passed, "2": failed(error="Kernel not found")})
    runs, skipped = problems.read(RESULTS, replace(DATED, level=1))
    assert len(runs) == sum(skipped.values()) == 1


def test_the_precision_of_the_prompt_is_not_taken_for_the_evaluations(problems, passed):
    problems.write(RESULTS, {"1": passed})
    problems.write("runs/mine/generation_config.yaml", "level: 1\nprecision: bf16\n")
    assert problems.error("", replace(DATED, precision="")).names == ("precision",)
    (bundle,) = problems.runs("", replace(DATED, precision="fp16"))
    assert bundle.workload.spec["tensors"]["input_1"]["dtype"] == "fp16"


@pytest.mark.parametrize(("precision", "cast"), [("fp32", ""), ("bf16", "bf16"), ("fp16", "fp16")])
def test_an_evaluation_can_be_rerun_in_its_own_precision(problems, passed, precision, cast):
    problems.write(RESULTS, {"1": passed})
    problems.write("runs/mine/level_1_problem_1_sample_0_kernel.py", "class ModelNew: ...\n")
    (bundle,) = problems.runs("", replace(DATED, precision=precision))
    assert not obstacles_to_running(bundle.operation.spec, bundle.workload.spec, bundle.implementation.spec)
    assert cast_precision(bundle.operation.spec, bundle.workload.spec) == cast


@pytest.mark.parametrize("spread", [{}, {"std": float("nan"), "min": None}])
def test_a_mean_alone_is_a_time_with_no_interval(problems, passed, spread):
    statistics = {"mean": 2.5, "num_trials": 50, "hardware": "NVIDIA L40S", **spread}
    problems.write(RESULTS, {"1": [passed | {"runtime_stats": statistics}]})
    (bundle,) = problems.runs()
    assert bundle.run.spec["timing"] == {"primaryStatistic": "mean", "samples": 50, "latencyNs": {"mean": 2_500_000}}
    assert bundle.environment.spec["hardware"]["product"] == "NVIDIA L40S"


@pytest.mark.parametrize("runtime", [float("nan"), float("inf")])
def test_a_runtime_that_is_not_finite_is_no_time_and_the_other_rows_are_read(problems, passed, times, runtime):
    untimed = passed | {"runtime": runtime, "runtime_stats": times | {"mean": runtime}}
    problems.write(RESULTS, {"1": untimed | {"metadata": {"hardware": "NVIDIA L4"}}, "2": passed})
    assert ["timing" in bundle.run.spec for bundle in problems.runs()] == [False, True]


@pytest.fixture
def warned(problems, passed):
    problems.write(RESULTS, {"1": passed | {"metadata": {"excessive_speedup": True}}})
    problems.write("runs/mine/level_1_problem_1_sample_0_kernel.py", "class ModelNew: ...\n")
    return problems


@pytest.mark.django_db
def test_a_large_speed_up_is_ranked_with_kernelbenchs_warning(warned, client):
    publish(warned.runs())
    run = Run.objects.get()
    assert (run.status, run.standing.rank) == ("passed", 1)
    assert "KernelBench warned that the speed-up" in client.get(run.get_absolute_url()).text


@pytest.mark.django_db
def test_a_large_speed_up_supersedes_the_same_sample_held_as_a_hack(warned):
    hack = make_run(status="suspected_reward_hack")
    RunAlias.objects.create(run=hack, key="sha256:32aef623378fef082a83e76884d233da1610ff3d121eda70632b5936ff9ec115")
    publish(warned.runs())
    assert fresh(hack).superseded_by.status == "passed"


def test_an_upload_does_not_see_the_checkout_around_it(problems, passed):
    problems.write(RESULTS, {"1": passed})
    assert "needs its KernelBench checkout" in str(problems.error("runs", untrusted=True))
    assert len(problems.runs(untrusted=True)) == 1
