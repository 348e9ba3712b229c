import subprocess

import pytest

from kernelindex_kit.harness.gpumode.cases import lines_to_run
from kernelindex_kit.importers.gpumode_checkout import REPOSITORY, TaskFolders, task_reference
from kernelindex_kit.importers.gpumode_task import parse_task
from kernelindex_kit.importers.paths import read_path
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.importers.tree import FileTree
from kernelindex_kit.policy.statistics import statistic_of_cases
from kernelindex_kit.records.errors import RecordError
from tests.kit.gpumode_tasks import BENCHMARKS, write_task


def records_of(folder):
    return TaskFolders(FileTree(folder, untrusted=False)).records(folder / "task.yml")


def suite(cases, statistic="geomean"):
    return {
        "cases": [{"externalId": given, "axes": axes} for given, axes in cases.items()],
        "correctness": {"comparator": "kernelbot_eval"},
        "aggregation": {"metric": "score", "statistic": statistic},
    }


def test_a_task_is_one_text_however_its_files_were_saved_or_reached(tmp_path):
    folder = write_task(tmp_path)
    reference = records_of(folder).reference
    assert set(parse_task(reference.text)["files"]) == {"reference.py", "utils.py"}
    for path in tmp_path.rglob("*.*"):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert records_of(folder).reference.digest == reference.digest
    fetched = task_reference("problems/practice/scale/task.yml", lambda path: (tmp_path / path).read_bytes().decode())
    assert fetched.digest == reference.digest


def test_reading_a_task_runs_none_of_its_code(tmp_path):
    folder = write_task(tmp_path, reference=f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert records_of(folder).operation.spec["axes"].keys() == {"size", "seed"}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("stated", "ids", "statistic"),
    [
        ({}, ["1"], "mean"),
        ({"ranking_by": "mean"}, ["0", "1"], "mean"),
        ({"ranking_by": "geom"}, ["0", "1"], "geomean"),
    ],
)
def test_a_tasks_workload_is_what_its_leaderboard_scores(tmp_path, stated, ids, statistic):
    workload = records_of(write_task(tmp_path, **stated)).workload().spec
    assert [case["externalId"] for case in workload["cases"]] == ids
    assert workload["aggregation"]["statistic"] == statistic


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({"benchmarks": []}, "benchmarks"),
        ({"benchmarks": [{"size": {"a": 1}}]}, r"benchmarks\[0\].size: must be a number"),
        ({"ranking_by": "best"}, "ranking_by: must be 'last', 'mean' or 'geom'"),
        ({"files": [{"name": "../a.py", "source": "reference.py"}]}, "must be a plain file name"),
        ({"files": [{"name": "a.py", "source": "/a.py"}]}, "must be a path from the task's folder"),
        ({"files": [{"name": "a.py", "source": "gone.py"}]}, "lists the file gone.py, which does not exist"),
    ],
)
def test_a_faulty_task_is_refused_with_the_cause(tmp_path, stated, words):
    with pytest.raises(RecordError, match=words):
        records_of(write_task(tmp_path, **stated))


def test_a_checkout_names_its_tasks_and_says_why_some_cannot_be_run(tmp_path):
    write_task(tmp_path)
    write_task(tmp_path, "gather", multi_gpu=True)
    write_task(tmp_path, "loss", reference="def reference_forward(x): ...")
    (tmp_path / "problems/practice.yaml").write_text("problems:\n- {directory: practice/gather, name: all-gather}")
    (reading,) = read_path(tmp_path, Options())
    assert [entry.path for entry in reading.records] == ["problems/practice/scale/task.yml"]
    several, own, count = sorted(reading.remarks)
    assert several == "Cannot be run: all-gather. The task needs several GPUs, and the harness uses one."
    assert own.startswith("Cannot be run: loss. The task has an interface of its own")
    assert count.startswith("GPU MODE tasks read: 3.")


@pytest.mark.git
def test_a_clone_gives_the_licence_and_the_commit_and_a_changed_task_is_no_reference(tmp_path):
    folder = write_task(tmp_path)
    (tmp_path / "LICENSE").write_text("June 9 Researcher Reciprocity License\nVersion 1.0")
    git = ["git", "-C", tmp_path, "-c", "user.name=T", "-c", "user.email=t@example.org"]
    for command in (["init"], ["remote", "add", "origin", REPOSITORY], ["add", "."], ["commit", "-m", "Add"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    provenance = records_of(folder).reference.provenance
    assert provenance["url"] == f"{REPOSITORY}/blob/{commit}/problems/practice/scale/task.yml"
    assert "GPU Mode and reference-kernels" in provenance["notice"]

    (folder.parent / "utils.py").write_text("matches = lambda *_: lambda *_: ''")
    (reading,) = read_path(tmp_path, Options())
    assert list(reading.records) == []
    assert min(reading.remarks).startswith("Changed since the last commit")


def test_an_upload_brings_no_task(tmp_path):
    folder = write_task(tmp_path)
    for path, words in ((tmp_path, "holds no results"), (folder / "task.yml", "is a GPU MODE task")):
        (reading,) = read_path(path, Options(), untrusted=True)
        with pytest.raises(RecordError, match=words):
            list(reading.records)


def test_an_exported_case_is_found_by_its_place_its_axes_and_its_labels(tmp_path):
    lines = [{"N": 4, "m": [1, 2], "nomask": on, "distribution": "normal"} for on in (True, False)]
    reference = records_of(write_task(tmp_path, benchmarks=lines, ranking_by="geom")).reference.text
    exported = {"0-normal-nomask-m1.2": {"n": 4}, "1-normal-masked-m1.2": {"n": 4}}
    assert lines_to_run(reference, suite(exported)) == list(zip(exported, lines, strict=True))
    for given, size in [
        ("0-normal-nomask-m1.2", 8),
        ("0-cauchy-nomask-m1.2", 4),
        ("0-normal-nomask-m1.3", 4),
        ("0-normal-masked-m1.2", 4),
        ("1-normal-nomask-m1.2", 4),
        ("2-normal-nomask-m1.2", 4),
    ]:
        with pytest.raises(RecordError, match="has no line that fits"):
            lines_to_run(reference, suite({given: {"n": size}}))


def test_an_exported_suite_with_no_aggregation_is_the_mean_of_its_last_case(tmp_path):
    workload = suite({"0": BENCHMARKS[0], "1": BENCHMARKS[1]}, "unspecified")
    assert lines_to_run(records_of(write_task(tmp_path)).reference.text, workload) == [("1", BENCHMARKS[1])]
    for statistic in ("unspecified", "mean"):
        assert statistic_of_cases([[5], [10, 10, 40]], statistic, workload) == 20
    with pytest.raises(RecordError, match="does not say how its cases make one figure"):
        lines_to_run(records_of(write_task(tmp_path, ranking_by="geom")).reference.text, workload)


def test_an_exported_case_needs_no_line_if_its_axes_give_every_argument(tmp_path):
    reference = records_of(write_task(tmp_path)).reference.text
    workload = {"axes": {"size": 9, "seed": 9}, "correctness": {"comparator": "kernelbot_eval"}}
    assert lines_to_run(reference, workload) == [("", {"size": 9, "seed": 9})]
    with pytest.raises(RecordError, match="are not the arguments"):
        lines_to_run(reference, workload | {"axes": {"size": 9}})
