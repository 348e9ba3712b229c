import json

import pytest

from kernelindex_kit.importers.reading import Options
from kernelindex_kit.policy.comparison import primary_measurement
from runs.publishing.publish import publish


def test_a_trace_alone_is_imported_under_its_names(folder, trace):
    (bundle,) = folder.runs(folder.write("t.json", trace), Options())
    primary = primary_measurement(bundle.run.spec)
    assert (primary.value, primary.unit, primary.statistic) == (8100, "ns", "unspecified")
    assert bundle.operation.title == "scale_h8"
    assert bundle.run.spec["sourceNative"]["source"] == "flashinfer-trace"
    assert bundle.environment.spec["software"]["framework"] == {"name": "pytorch", "version": "2.9.1"}


def test_a_trace_finds_its_definition_and_solution_in_a_data_set(folder, trace, definition, solution):
    path = folder.write("traces/scale/t.jsonl", json.dumps(trace))
    (alone,) = folder.runs(path)
    folder.write("definitions/scale/d.json", definition)
    folder.write("solutions/scale/s.json", solution)
    (joined,) = folder.runs(path)
    assert [file.role for file in joined.artifacts] == ["reference", "source"]
    assert joined.workload.digest != alone.workload.digest
    assert folder.runs()[0].run.digest == joined.run.digest
    assert folder.runs("traces", untrusted=True)[0].run.digest == alone.run.digest


@pytest.mark.parametrize("untrusted", [False, True])
def test_a_solution_cannot_name_a_file_outside_its_folder(folder, trace, solution, untrusted):
    secret = folder.write("secret.py", "key = 1")
    folder.write("up/t.json", trace)
    for path in ("../secret.py", str(secret)):
        folder.write("up/s.json", solution | {"sources": [{"path": path}]})
        assert "is missing" in str(folder.error("up", untrusted=untrusted))


@pytest.mark.parametrize(
    ("source", "stated", "day", "interface"),
    [
        ("def run(X, by): ...", {}, "2025-10-01", "value_returning"),
        ("def run(X, by): ...", {}, "2026-01-01", "value_returning"),
        ("def run(X, by, y): ...", {}, "2026-01-01", "destination_passing"),
        ("def run(*arguments): ...", {}, "2025-12-23", "value_returning"),
        ("void run(Tensor X) {}", {}, "2025-12-23", "value_returning"),
        ("void run(Tensor X) {}", {}, "2025-12-24", "destination_passing"),
        ("void run(Tensor X) {}", {"destination_passing_style": False}, "2026-01-01", "value_returning"),
    ],
)
def test_how_a_solution_is_called_is_read_from_its_json_its_parameters_or_its_date(
    folder, trace, definition, solution, source, stated, day, interface
):
    trace["evaluation"]["timestamp"] = f"{day}T10:00:00"
    solution["spec"] |= stated
    solution["sources"][0]["content"] = source
    for name, document in {"t.json": trace, "d.json": definition, "s.json": solution}.items():
        folder.write(name, document)
    assert folder.runs()[0].implementation.spec["callable"]["interface"] == interface


@pytest.mark.django_db
def test_a_trace_that_was_published_as_passing_destinations_is_not_published_again(folder, trace, definition, solution):
    solution["sources"][0]["content"] = "def run(X, by): ..."
    folder.write("t.json", trace)
    folder.write("d.json", definition)
    folder.write("s.json", solution | {"spec": solution["spec"] | {"destination_passing_style": True}})
    publish(folder.runs())
    folder.write("s.json", solution)
    assert publish(folder.runs()).added == 0


def test_different_work_is_never_the_same_workload(folder, trace, line):
    lines = [line, line | {"axes": {"M": 4}}, line | {"tolerance": {"max_atol": 1}}]
    lines += [line | {"inputs": {"by": {"type": "scalar", "value": 3}}}]
    lines += [line | {"inputs": {"X": {"type": "safetensors", "path": path, "tensor_key": "X"}}} for path in "ab"]
    folder.write("t.json", [trace | {"workload": each} for each in lines] + [trace | {"definition": "other"}])
    assert len({bundle.workload.digest for bundle in folder.runs()}) == 7


@pytest.mark.parametrize("home", ["/home/ada", "/Users/ada", "/mnt/nfs/home/ada", "/root", r"C:\Users\Ada L"])
def test_a_failed_trace_keeps_its_log_without_the_home_directory(folder, trace, home):
    failure = {"status": "INCORRECT_NUMERICAL", "performance": None, "log": f"File {home}/k.py\0"}
    trace["evaluation"] |= failure | {"correctness": {"max_absolute_error": float("inf"), "max_relative_error": "NaN"}}
    (bundle,) = folder.runs(folder.write("t.json", trace))
    assert bundle.run.spec["status"] == "incorrect_numerical"
    assert [file.text for file in bundle.artifacts] == ["File ~/k.py"]


def test_the_older_layout_is_read_and_a_device_number_is_no_gpu(folder, trace):
    del trace["workload"]["uuid"]
    trace["evaluation"]["environment"] = {"device": "NVIDIA_H200"}
    assert folder.runs(folder.write("t.json", trace))[0].environment.spec["hardware"]["product"] == "NVIDIA H200"
    trace["evaluation"]["environment"] = {"hardware": None, "device": "cuda:0"}
    assert folder.error(folder.write("t.json", trace), Options()).names == ("gpu",)


def test_every_bad_line_is_named(folder, trace):
    bad = trace | {"evaluation": trace["evaluation"] | {"status": "FINE"}}
    error = folder.error(folder.write("t.jsonl", "\n\n".join(map(json.dumps, [bad, trace, bad]))))
    assert [(problem.line, problem.path) for problem in error.problems] == [(n, "evaluation.status") for n in (1, 5)]


def test_workloads_are_counted_beside_traces_and_refused_alone(folder, trace, line):
    assert "holds no results" in str(folder.error(folder.write("workload.jsonl", json.dumps(line))))
    folder.write("t.json", trace)
    runs, skipped = folder.read()
    assert len(runs) == sum(skipped.values()) == 1


def test_an_empty_evaluation_marks_a_workload(folder, trace):
    older = trace | {"solution": "", "evaluation": {}}
    runs, skipped = folder.read(folder.write("t.jsonl", f"{json.dumps(older)}\n{json.dumps(trace)}"))
    assert len(runs) == sum(skipped.values()) == 1


@pytest.mark.parametrize("part", ["performance", "correctness"])
def test_figures_written_as_text_are_read_or_refused(folder, trace, part):
    (plain,) = folder.runs(folder.write("t.json", trace))
    figures = trace["evaluation"][part] = {name: str(value) for name, value in trace["evaluation"][part].items()}
    assert folder.runs(folder.write("t.json", trace))[0].run.digest == plain.run.digest
    figures[name := list(figures)[-1]] = "0,5"
    assert [p.path for p in folder.error(folder.write("t.json", trace)).problems] == [f"evaluation.{part}.{name}"]
