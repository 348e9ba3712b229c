import json

import pytest

from kernelindex_kit.importers.definition import Definition
from kernelindex_kit.importers.solution import read_solution
from kernelindex_kit.importers.workload_lines import read_workload_line
from kernelindex_kit.records.conventions import workloads_digest
from kernelindex_kit.records.errors import RecordError


def test_a_case_holds_every_size_and_gives_its_line_back(definition, line):
    line["tolerance"] = {"max_atol": 0.1, "max_error_cap": 2.0, "allow_negative_inf": True}
    defined = Definition(definition)
    case = defined.case(read_workload_line(line)).spec
    assert case["tensors"]["x"] == {"shape": [3, 4], "dtype": "bf16", "data": {"generator": "random"}}
    (back,) = Definition(json.loads(defined.file.text)).lines(case, {})
    assert back == {"axes": {"M": 3, "H": 8, "half": 4}, "inputs": line["inputs"], "tolerance": line["tolerance"]}
    assert type(back["inputs"]["by"]["value"]) is int


def test_a_suite_is_bound_to_its_scalars_by_digest(definition, line):
    defined = Definition(definition)
    suite, file = defined.suite([read_workload_line(line)])
    assert workloads_digest(suite.spec) == file.digest
    assert defined.lines(suite.spec, {file.digest: file.text}) == [line]
    line["inputs"]["by"]["value"] = 3
    assert defined.suite([read_workload_line(line)])[0].digest != suite.digest


@pytest.mark.parametrize(("axes", "path"), [({}, "axes.M"), ({"M": 1, "H": 9}, "axes.H"), ({"M": 1, "Z": 1}, "axes.Z")])
def test_a_line_that_does_not_fit_the_definition_names_the_axis(definition, line, axes, path):
    with pytest.raises(RecordError, match=path):
        Definition(definition).case(read_workload_line(line | {"axes": axes}))


def test_a_solutions_source_is_its_one_file_or_its_json(definition, solution):
    operation = Definition(definition).operation
    single = read_solution(solution, operation)
    assert single.file.text == solution["sources"][0]["content"]
    entry = {"language": "triton", "path": "kernel.py", "symbol": "run", "interface": "destination_passing"}
    assert single.implementation.spec["callable"] == entry

    solution["sources"].append({"path": "more.py"})
    several = read_solution(solution, operation, sibling=lambda path: f"# {path}")
    assert json.loads(several.file.text)["sources"][1] == {"path": "more.py", "content": "# more.py"}
