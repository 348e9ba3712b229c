import json

import pytest

from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.runner.kernel_folder import KernelFolder

PROBLEM = "class Model: ...\ndef get_inputs(): ...\n"
KERNEL = "class ModelNew: ...\n"
DEFINITION = json.dumps({"name": "gemm", "axes": {}, "reference": ""})
SOLUTION = json.dumps({"definition": "gemm", "sources": []})


@pytest.fixture
def found_in(tmp_path):
    """Gives, by name, the files that each measurement would use, or the reason why there is none."""

    def find(files, *, folder=".", kernelbench=None):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
        contents = KernelFolder(tmp_path / folder, kernelbench and tmp_path / kernelbench).contents()
        return {str(found.name): describe(found.files) for found in contents}

    def describe(files):
        if isinstance(files, RecordError):
            return str(files)
        paths = (files.problem, files.candidate, files.workloads)
        return [str(path.relative_to(tmp_path)) for path in paths if path]

    return find


def test_a_kernel_solves_the_problem_that_starts_its_name_and_the_longest_wins(found_in):
    files = {"conv.py": PROBLEM, "conv_relu.py": PROBLEM, "conv_relu_fused.py": PROBLEM + KERNEL, "notes.py": "x = 1"}
    assert found_in(files)["conv_relu_fused.py"] == ["conv_relu.py", "conv_relu_fused.py"]


def test_a_kernel_falls_back_on_its_own_file_and_then_on_the_only_problem_beside_it(found_in):
    assert found_in({"a/both.py": PROBLEM + KERNEL, "b/problem.py": PROBLEM, "b/fast.py": KERNEL}) == {
        "a/both.py": ["a/both.py", "a/both.py"],
        "a/both.py.reference": ["a/both.py"],
        "b/fast.py": ["b/problem.py", "b/fast.py"],
        "b/problem.py": ["b/problem.py"],
    }


@pytest.mark.parametrize(("folder", "kernelbench"), [("run", "checkout"), ("checkout/runs/run", None)])
def test_a_generated_kernel_is_held_to_kernelbenchs_problem_and_never_to_its_own_copy(found_in, folder, kernelbench):
    name = "level_1_problem_2_sample_0_kernel.py"
    problems = {f"checkout/KernelBench/level1/{number}_Sum.py": PROBLEM for number in (2, 20)}
    found = found_in({**problems, f"{folder}/{name}": PROBLEM + KERNEL}, folder=folder, kernelbench=kernelbench)
    assert found == {name: ["checkout/KernelBench/level1/2_Sum.py", f"{folder}/{name}"]}


def test_a_solution_finds_its_definition_and_cases_in_flashinfers_layout(found_in):
    files = {"definitions/gemm.json": DEFINITION, "solutions/mine.json": SOLUTION}
    files |= {"traces/gemm.jsonl": "", "workloads/gemm.jsonl": ""}
    assert found_in(files) == {
        "solutions/mine.json": ["definitions/gemm.json", "solutions/mine.json", "workloads/gemm.jsonl"]
    }


def test_traces_are_not_taken_for_cases_because_the_folder_lies_under_one_called_workloads(found_in):
    files = {"gemm.json": DEFINITION, "mine.json": SOLUTION, "traces/gemm.jsonl": ""}
    found = found_in({f"workloads/{name}": text for name, text in files.items()}, folder="workloads")
    assert found == {"mine.json": ["workloads/gemm.json", "workloads/mine.json"]}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"fast.py": KERNEL, "one.py": PROBLEM, "two.py": PROBLEM}, "Its problem is not known"),
        ({"level_1_problem_2_sample_0_kernel.py": ""}, "Name a KernelBench checkout with --problems"),
        ({"mine.json": SOLUTION}, "0 definitions named “gemm”"),
        ({"mine.json": SOLUTION, "a/d.json": DEFINITION, "b/d.json": DEFINITION}, "2 definitions named “gemm”"),
        ({"mine.json": SOLUTION[:-1]}, "is not valid JSON"),
    ],
)
def test_what_cannot_be_paired_is_named_with_the_cause(found_in, files, cause):
    assert cause in found_in(files)[next(iter(files))]
