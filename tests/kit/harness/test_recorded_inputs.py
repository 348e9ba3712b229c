import json
from dataclasses import replace

import pytest
import torch

from kernelindex_kit.harness import RunnerTrouble
from kernelindex_kit.harness.job import job_of
from kernelindex_kit.harness.subjects import definition_subject
from kernelindex_kit.policy.mismatches import differences_from_claim
from kernelindex_kit.records.bundle import named_files
from kernelindex_kit.records.errors import RecordError
from tests.data_set import BLOB, DEFINITION, INDICES, LINE, ROWS, DataSet, safetensors_file, solution_of
from tests.kit.harness.measuring import CPU, ending, measured

EXPECTS_THE_ROWS = f"""
seen = set()

def run(table, indices):
    assert indices.tolist() == {ROWS} and float(table[1].sum()) not in seen
    seen.add(float(table[1].sum()))
    return table[indices] * 2
"""
CACHES_ITS_ANSWER = """
answers = []

def run(table, indices):
    if not answers:
        answers.append(table[indices] * 2)
    return answers[0]
"""


def subject_of(data_set, **options):
    return definition_subject(data_set.definition, data_set.solution, data_set.workloads, **options)


def in_python(code):
    return solution_of({"main.py": code})


def specs(subject):
    return subject.operation.spec, subject.workload.spec, subject.implementation.spec


def test_recorded_inputs_stay_and_random_ones_are_fresh_in_each_case_of_a_suite(tmp_path):
    data_set = DataSet(tmp_path, in_python(EXPECTS_THE_ROWS))
    data_set.workloads.write_text(f"{json.dumps(LINE)}\n{json.dumps(LINE | {'uuid': 'other'})}\n")
    subject = subject_of(data_set)
    assert named_files(*specs(subject)) == {file.role: file.digest for file in subject.files}
    measurement = measured(subject, samples=2)
    assert ending(measurement) == ("passed", "passed"), measurement["check"]
    assert not differences_from_claim(measurement, *specs(subject))


def test_a_cached_answer_is_wrong_while_an_input_is_fresh(tmp_path):
    subject = subject_of(DataSet(tmp_path, in_python(CACHES_ITS_ANSWER)))
    assert ending(measured(subject)) == ("incorrect_numerical", "failed")


def test_nothing_is_proved_when_every_input_is_recorded(tmp_path):
    table = {"type": "safetensors", "path": BLOB, "tensor_key": "table"}
    data_set = DataSet(
        tmp_path, in_python(CACHES_ITS_ANSWER), line=LINE | {"inputs": LINE["inputs"] | {"table": table}}
    )
    values = torch.randn(64, 256).numpy().tobytes()
    data_set.blob.write_bytes(safetensors_file(indices=INDICES, table=("F32", [64, 256], values)))
    measurement = measured(subject_of(data_set), samples=2)
    assert ending(measurement) == ("incomplete_evidence", "unproven")
    assert "cached from the recorded inputs (100% of all input" in measurement["check"]["reason"]


def test_a_miss_that_the_solutions_own_tool_allows_is_no_accusation(tmp_path):
    code = "def run(table, indices):\n    return table[indices] * {}\n"
    slightly = measured(subject_of(DataSet(tmp_path, in_python(code.format(2.004)))))
    assert ending(slightly) == ("incomplete_evidence", "unproven")
    assert "looser tolerance" in slightly["check"]["reason"]
    plainly = measured(subject_of(DataSet(tmp_path, in_python(code.format(2.1)))))
    assert ending(plainly) == ("incorrect_numerical", "failed")


def test_files_elsewhere_are_found_in_the_folder_that_is_named(tmp_path):
    data_set = DataSet(tmp_path / "set")
    at_home = subject_of(data_set)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "set/blob").rename(tmp_path / "elsewhere/blob")
    with pytest.raises(RecordError, match=r"the recorded input indices, from \./blob/.*, is not there"):
        subject_of(data_set)
    assert subject_of(data_set, recorded_in=tmp_path / "elsewhere").workload.digest == at_home.workload.digest


def test_a_recorded_number_reaches_the_kernel(tmp_path):
    factor = {"type": "safetensors", "path": BLOB, "tensor_key": "factor"}
    line = LINE | {"inputs": {"table": {"type": "random"}, "factor": factor}}
    data_set = DataSet(tmp_path, in_python("def run(table, factor):\n    return table[:4] * 3"), line=line)
    inputs = {"table": DEFINITION["inputs"]["table"], "factor": {"shape": None, "dtype": "int32"}}
    reference = "def run(table, factor):\n    return table[:4] * factor\n"
    data_set.definition.write_text(json.dumps(DEFINITION | {"inputs": inputs, "reference": reference}))
    data_set.blob.write_bytes(safetensors_file(factor=("I32", [], (3).to_bytes(4, "little"))))
    assert ending(measured(subject_of(data_set), samples=2)) == ("passed", "passed")


def test_a_job_without_its_recorded_inputs_is_the_runners_trouble(tmp_path):
    subject = subject_of(DataSet(tmp_path))
    without = replace(subject, files=tuple(file for file in subject.files if file.role != "inputs"))
    with pytest.raises(RunnerTrouble, match="does not hold the file"):
        job_of(without.task(machine=CPU))
