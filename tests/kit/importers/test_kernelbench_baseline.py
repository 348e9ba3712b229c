import shutil

import pytest

from kernelindex_kit.importers.paths import read_path
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.policy.replay import replay_of
from runs.publishing.publish import publish

pytestmark = pytest.mark.git

TIMINGS = "results/timing/H100_Modal/baseline_time_torch.json"


@pytest.fixture
def checkout(problems, times):
    problems.write(TIMINGS, {"level1": {"1_Double.py": times, "2_Softmax.py": times, "3_Gone.py": times, "4.py": None}})
    problems.write("src/settings.json", {"unrelated": True})
    problems.git("init")
    problems.commit()
    return problems


def edit(checkout, name, old, new):
    path = checkout.root / name
    path.write_text(path.read_text().replace(old, new))


def sources(runs):
    return {bundle.run.spec["sourceNative"]["source"] for bundle in runs}


def test_a_checkout_is_one_reading_with_its_sources_and_commit_time(checkout):
    assert len(list(read_path(checkout.root, Options()))) == 1
    (double, _), skipped = checkout.read("", Options())
    assert skipped == {"null entry": 1, "the checkout has no problem of that name": 1}
    assert double.run.spec["observedAt"] == "2026-02-03T09:00:00.000Z"
    assert double.run.spec["timing"]["latencyNs"]["confidence95"] == [1323352, 1416648]
    assert double.run.spec["sourceNative"]["externalId"] == "H100_Modal/torch/level1/1_Double.py"
    assert {file.text for file in double.artifacts} == {(checkout.root / "KernelBench/level1/1_Double.py").read_text()}
    assert sources([double]) == {"kernelbench"}


def test_only_a_change_of_code_after_the_timing_gives_a_caveat(checkout):
    edit(checkout, "KernelBench/level1/1_Double.py", "Doubles its", "Scales its")
    edit(checkout, "KernelBench/level1/2_Softmax.py", "rows = 8", "rows = 16")
    checkout.commit()
    assert [bool(bundle.history.caveat) for bundle in checkout.runs()] == [False, True]


def test_a_shallow_clone_is_refused_with_the_command_that_mends_it(checkout):
    checkout.git("commit", "--allow-empty", "-m", "Later")
    checkout.git("clone", "--depth=1", checkout.root.as_uri(), "../shallow")
    assert "git fetch --unshallow" in str(checkout.error("../shallow"))


def test_an_edited_problem_is_not_published_under_the_commit(checkout):
    edit(checkout, "KernelBench/level1/1_Double.py", "rows = 8", "rows = 16")
    runs, skipped = checkout.read()
    assert len(runs) == skipped["the problem's file has uncommitted changes"] == 1


@pytest.mark.parametrize("change", ["edited timings", "no git"])
def test_timings_that_no_commit_holds_need_a_date_and_are_not_kernelbenchs(checkout, change):
    if change == "no git":
        shutil.rmtree(checkout.root / ".git")
    else:
        edit(checkout, TIMINGS, "1.37", "1.3")
    assert checkout.error("", Options()).names == ("precision", "date")
    assert sources(checkout.runs()) == {"kernelbench-local"}


def test_a_forks_timings_are_not_kernelbenchs(checkout):
    checkout.git("remote", "add", "origin", "https://github.com/someone/KernelBench.git")
    assert sources(checkout.runs("", Options())) == {"kernelbench-local"}


@pytest.fixture
def later_timings(checkout, times):
    """A timing file that was committed after the scripts gained a precision and more timers."""
    checkout.write("scripts/generate_baseline_time.py", 'record_baseline_times(precision="bf16")\n')
    checkout.write("src/timing.py", "def clear_l2_cache(): ...\n")
    checkout.write("results/timing/later/baseline_time_torch.json", {"level1": {"1_Double.py": times}})
    checkout.commit()
    return checkout


def test_a_precision_is_asked_for_and_applied_only_where_the_scripts_could_cast(later_timings):
    later_timings.git("remote", "add", "origin", "https://github.com/someone/KernelBench.git")
    assert later_timings.error("", Options()).names == ("precision",)
    runs = later_timings.runs("", Options(precision="bf16", timer="cuda-events"))
    assert [bundle.workload.spec["tensors"]["input_1"]["dtype"] for bundle in runs] == ["fp32", "fp32", "bf16"]
    timers = [bundle.protocol.spec["measurement"]["timer"] for bundle in runs]
    assert timers == ["cuda_events", "cuda_events", "cuda_events_cold_cache"]


@pytest.mark.parametrize(
    ("timer", "cache", "is_known"),
    [
        ("cuda-events-warm", "warm", True),
        ("cuda-events", "flushed", True),
        ("do-bench", "flushed", True),
        ("host-time", "flushed", False),
    ],
)
def test_a_rerun_replays_the_timer_that_was_named(later_timings, timer, cache, is_known):
    replay = replay_of(later_timings.runs("", Options(precision="fp32", timer=timer))[-1])
    assert (replay.timing.cache, not replay.obstacle) == (cache, is_known)


def test_a_rerun_flushes_the_cache_for_modal_s_h100_and_not_for_lambda_s(checkout, times):
    checkout.write("results/timing/H100_PCIe_LambdaLabs/baseline_time_torch.json", {"level1": {"1_Double.py": times}})
    checkout.write(TIMINGS, {"level1": {"1_Double.py": times | {"hardware": "NVIDIA H100 80GB HBM3"}}})
    checkout.commit()
    caches = {run.environment.metadata["name"]: replay_of(run).timing.cache for run in checkout.runs()}
    assert caches == {"kernelbench-h100-modal": "flushed", "kernelbench-h100-pcie-lambdalabs": "warm"}


def test_upstreams_file_of_unknown_precision_is_skipped_and_its_others_are_read(later_timings):
    runs, skipped = later_timings.read("", Options())
    assert len(runs) == 2
    assert [count for reason, count in skipped.items() if "--precision" in reason] == [1]


def test_hosts_are_groups_apart_and_modes_are_implementations(problems, times):
    for name in ("a/baseline_time_torch", "a/baseline_time_torch_compile_inductor_max-autotune", "b/baseline_time"):
        problems.write(f"{name}.json", {"level1": {"KernelBench/level1/1_Double.py": times}})
    runs = problems.runs()
    interfaces = [bundle.implementation.spec["callable"]["interface"] for bundle in runs]
    assert interfaces == ["torch_eager", "torch_compile_inductor_max_autotune", "torch_eager"]
    assert runs[0].protocol.digest == runs[1].protocol.digest != runs[2].protocol.digest


def test_an_entry_with_no_finite_mean_is_skipped_and_a_null_gpu_is_asked_for(problems, times):
    entries = {"1_Double.py": times | {"mean": float("nan")}, "2_Softmax.py": times | {"hardware": None}}
    problems.write(TIMINGS, {"level1": entries})
    assert "gpu" in problems.error("", Options()).names
    runs, skipped = problems.read()
    assert (len(runs), skipped) == (1, {"null entry": 1})


def test_timings_without_their_checkout_are_refused(folder, times):
    folder.write(TIMINGS, {"level1": {"1_Double.py": times}})
    assert "needs its KernelBench checkout" in str(folder.error(TIMINGS))


def test_an_upload_cannot_speak_for_kernelbench(checkout):
    assert "only the index's operators" in str(checkout.error(untrusted=True))


@pytest.mark.django_db
def test_own_results_are_not_added_again_after_the_checkout_moves_on(checkout, times):
    checkout.write("results/timing/mine/baseline_time_torch.json", {"level1": {"1_Double.py": times}})
    checkout.write("runs/a/eval_results.json", {"1": {"compiled": False, "correctness": False}})
    checkout.write("runs/a/level_1_problem_1_sample_0_kernel.py", "class ModelNew: ...\n")
    assert sources(first := checkout.runs()) == {"kernelbench", "kernelbench-local", "kernelbench-eval"}
    checkout.git("commit", "--allow-empty", "-m", "Later")
    assert (publish(first).added, publish(checkout.runs()).added) == (4, 0)
