"""Forks and vendored copies of KernelBench hold upstream's timings too."""

import shutil
from dataclasses import replace

import pytest
from django.core.management import call_command

from kernelindex_kit.importers.reading import Options
from runs.models import Run, RunAlias
from runs.publishing.publish import publish
from tests.kit.importers.conftest import ALL_OPTIONS, PROBLEM, Folder

pytestmark = [pytest.mark.django_db, pytest.mark.git]

TIMINGS = "results/timing/L40S_lab/baseline_time_torch.json"


@pytest.fixture
def upstream(problems, times):
    """The timing of its second problem is outdated."""
    problems.write(TIMINGS, {"level1": {"1_Double.py": times, "2_Softmax.py": times}})
    problems.git("init")
    problems.commit()
    problems.write("KernelBench/level1/2_Softmax.py", PROBLEM.replace("x * 2", "x.softmax(0)"))
    problems.commit()
    return problems


@pytest.fixture
def fork(upstream, tmp_path):
    fork = Folder(shutil.copytree(upstream.root, tmp_path / "fork"))
    fork.git("remote", "add", "origin", "https://github.com/someone/KernelBench.git")
    return fork


@pytest.fixture
def vendored(upstream, tmp_path):
    return Folder(shutil.copytree(upstream.root, tmp_path / "vendored", ignore=shutil.ignore_patterns(".git")))


def added(*folders, options=ALL_OPTIONS):
    return [publish(folder.runs("", options)).added for folder in folders]


def ranked():
    return sorted(Run.objects.filter(standing__rank__isnull=False).values_list("source", "group__workload__dtypes"))


def test_a_fork_and_a_vendored_copy_add_nothing_to_upstream(upstream, fork, vendored):
    assert added(upstream, fork, vendored) == [2, 0, 0]
    assert ranked() == [("kernelbench", "fp32")]


def test_a_forks_own_timing_is_added(upstream, fork, times):
    fork.write(TIMINGS, {"level1": {"1_Double.py": times | {"mean": 1.4}, "2_Softmax.py": times}})
    fork.commit()
    assert added(upstream, fork) == [2, 1]


def test_a_fork_that_changes_a_problem_does_not_outdate_upstreams_run(upstream, fork):
    fork.write("KernelBench/level1/1_Double.py", PROBLEM.replace("rows = 8", "rows = 9"))
    fork.commit()
    assert added(upstream, fork) == [2, 0]
    assert ranked() == [("kernelbench", "fp32")]


def test_a_fork_shows_which_timings_of_a_vendored_copy_are_outdated(vendored, fork):
    assert added(vendored, fork) == [2, 0]
    assert ranked() == [("kernelbench-local", "fp32")]


def test_upstream_supersedes_a_copy_that_came_first(upstream, vendored):
    assert added(vendored, upstream, vendored, upstream) == [2, 2, 0, 0]
    assert ranked() == [("kernelbench", "fp32")]


def test_deriving_again_unranks_the_copies_that_an_index_already_holds(upstream, fork, vendored):
    for folder in (vendored, upstream, fork):
        publish(folder.runs())
        RunAlias.objects.all().delete()
    assert len(ranked()) == 4
    call_command("rederive")
    assert ranked() == [("kernelbench", "fp32")]
    assert added(vendored, options=replace(ALL_OPTIONS, date=ALL_OPTIONS.date.replace(day=3))) == [0]


def test_reading_a_file_again_with_another_precision_corrects_its_runs_once(vendored):
    assert added(vendored) == [2]
    assert added(vendored, vendored, options=replace(ALL_OPTIONS, precision="bf16")) == [2, 0]
    assert ranked() == [("kernelbench-local", "bf16")] * 2


def test_a_copy_cannot_correct_upstreams_precision(upstream, vendored):
    assert added(upstream, vendored, options=replace(ALL_OPTIONS, precision="bf16")) == [2, 0]
    assert ranked() == [("kernelbench", "fp32")]


@pytest.mark.parametrize("committed", [False, True])
def test_kernelbenchs_own_timings_are_not_taken_without_their_history(problems, shared, committed):
    real = shared / "data/formats/kernelbench-baseline/current/H100_Modal/baseline_time_torch.json"
    problems.write(TIMINGS, real.read_text())
    if committed:
        problems.git("init")
        problems.commit()
    runs, skipped = problems.read("", Options())
    ((reason, count),) = skipped.items()
    assert (runs, count) == ([], 250)
    assert "sync kernelbench" in reason
