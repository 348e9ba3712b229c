"""What `ingest` keeps of the files beside traces, and the jobs that it makes possible."""

import base64
import io
import json
import shutil
from dataclasses import replace

import pytest
from django.core.management import call_command
from django.urls import reverse

from kernelindex_kit.harness import Machine, RunnerTrouble, Task
from kernelindex_kit.harness.definition_jobs import whole_entry
from kernelindex_kit.harness.job import job_of
from kernelindex_kit.importers import recorded_inputs
from kernelindex_kit.importers.paths import read_path
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.policy.trace_timing import trace_timing
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.job import parse_claim
from reruns.claims import claim_of
from reruns.eligibility import why_not_rerunnable
from reruns.requesting import request_rerun
from runs.models import AttachedFile, Run
from runs.publishing.publish import publish
from tests.data_set import INDICES, LINE, WITH_TVM_FFI, DataSet, safetensors_file, solution_of

pytestmark = pytest.mark.django_db


def ingest(path):
    printed = io.StringIO()
    call_command("ingest", path, stdout=printed)
    return printed.getvalue()


def the_run():
    return Run.objects.whole().get()


def the_job():
    claim = parse_claim(json.loads(json.dumps(claim_of(the_run()).document)))
    texts = {file.digest: file.text for file in claim.files}
    manifests = {name: getattr(claim, name) for name in ("operation", "workload", "implementation")}
    return job_of(Task(**manifests, texts=texts, attached=claim.attached, machine=Machine("cpu")))


def test_inputs_that_come_later_join_the_run_that_is_held(tmp_path):
    data_set = DataSet(tmp_path)
    blob = data_set.blob.read_bytes()
    data_set.blob.unlink()
    assert "The recorded inputs of 1 of its workloads were not taken" in ingest(data_set.traces)
    assert "recorded for it (indices)" in why_not_rerunnable(the_run())

    data_set.blob.write_bytes(blob)
    assert "0 added, 1 already held" in ingest(data_set.traces)
    assert why_not_rerunnable(the_run()) == ""
    assert base64.b64decode(the_job()["cases"][0]["inputs"]["indices"]["base64"]) == INDICES[2]


def test_a_moderator_is_shown_which_tensors_were_recorded_and_not_their_elements(tmp_path, admin_client, user):
    ingest(DataSet(tmp_path).root)
    rerun = request_rerun(run=the_run(), user=user)
    page = admin_client.get(reverse("admin:reruns_rerun_change", args=[rerun.pk])).text
    assert "indices: int32 [4], from ./blob/" in page
    assert base64.b64encode(INDICES[2]).decode() not in page


def test_an_archive_of_a_data_set_brings_its_inputs(tmp_path):
    DataSet(tmp_path / "set")
    ingest(shutil.make_archive(tmp_path / "packed", "zip", tmp_path, "set"))
    assert why_not_rerunnable(the_run()) == ""


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "only a Git LFS pointer"),
        (b"", "is not a safetensors file"),
        (safetensors_file(indices=INDICES)[:-1], "is not a safetensors file"),
        (safetensors_file(other=INDICES), "has no tensor “indices”"),
        (safetensors_file(indices=("F32", *INDICES[1:])), "is fp32 [4], and the definition takes int32 [4]"),
        (safetensors_file(indices=("I32", [2, 2], INDICES[2])), "is int32 [2, 2]"),
    ],
    ids=["pointer", "empty", "cut", "key", "dtype", "shape"],
)
def test_a_bad_file_of_inputs_is_named_and_the_trace_is_still_published(tmp_path, content, cause):
    DataSet(tmp_path).blob.write_bytes(content)
    assert cause in ingest(tmp_path)
    assert (Run.objects.count(), AttachedFile.objects.count()) == (1, 0)


def test_inputs_over_the_limit_are_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(recorded_inputs, "MOST_RECORDED_BYTES", 15)
    assert "the limit for a workload's recorded inputs" in ingest(DataSet(tmp_path).root)


@pytest.mark.parametrize("path", ["../private.safetensors", "{folder}/private.safetensors", "private.safetensors"])
def test_a_trace_cannot_publish_a_file_from_outside_its_data_set(tmp_path, path):
    (tmp_path / "private.safetensors").write_bytes(safetensors_file(indices=INDICES))
    indices = LINE["inputs"]["indices"] | {"path": path.format(folder=tmp_path)}
    ingest(DataSet(tmp_path / "set", line=LINE | {"inputs": LINE["inputs"] | {"indices": indices}}).root)
    assert (Run.objects.count(), AttachedFile.objects.count()) == (1, 0)


def test_an_upload_attaches_nothing(tmp_path):
    DataSet(tmp_path, solution_of(WITH_TVM_FFI, language="cpp"))
    readings = read_path(tmp_path, Options(), untrusted=True)
    assert [type(record) for reading in readings for record in reading.records] == [Bundle]


def test_one_file_of_cpp_stays_the_source_and_its_flags_reach_the_job(tmp_path):
    DataSet(tmp_path, solution_of(WITH_TVM_FFI, language="cpp", compile_options={"cflags": ["-O3"]}))
    ingest(tmp_path)
    job = the_job()
    assert job["code"] == WITH_TVM_FFI["main.cpp"]
    assert json.loads(job["solution"])["spec"]["compile_options"] == {"cflags": ["-O3"]}


def test_a_solution_that_is_held_under_another_interface_is_no_error(tmp_path):
    ingest(DataSet(tmp_path, solution_of(WITH_TVM_FFI, language="cpp")).root)
    (reading,) = read_path(tmp_path / "traces", Options())
    *others, entry = reading.records
    publish([*others, replace(entry, manifest_digest="sha256:" + "0" * 64)])
    assert AttachedFile.objects.filter(role="solution").count() == 1


@pytest.mark.parametrize(
    ("code", "spec", "interface"),
    [
        ("def run(a, b): ...", None, "value_returning"),
        ("def run(a, b, out): ...", None, "destination_passing"),
        ("def run(*all): ...", {"destination_passing_style": False}, "value_returning"),
    ],
)
def test_what_a_record_leaves_out_of_its_entry_point_comes_from_its_code(code, spec, interface):
    solution = json.dumps(solution_of({"main.py": code}, **spec)) if spec else ""
    whole = {"language": "python", "path": "main.py", "symbol": "run"}
    entry = {"language": "python"} if spec else whole
    operation = {"inputs": [{}, {}], "outputs": [{}]}
    assert whole_entry(entry, operation, code, solution) == whole | {"interface": interface}


def test_a_solution_with_other_code_than_the_record_names_is_not_run():
    with pytest.raises(RunnerTrouble, match="does not hold the code"):
        whole_entry({"language": "python"}, {}, "named = 1", json.dumps(solution_of({"main.py": "other = 1"})))


@pytest.mark.parametrize(
    ("family", "timer", "day", "timing"),
    [
        ("flashinfer_trace", "harness_reported", "2026-06-01", ("events", "mean")),
        ("flashinfer_trace", "cupti", "2026-06-01", ("profiler", "median")),
        ("flashinfer_trace", "unknown", "2026-06-01", (None, "median")),
        ("flashinfer_bench_trace", "harness_reported", "2026-02-23", ("events", "mean")),
        ("flashinfer_bench_trace", "harness_reported", "2026-02-24", (None, "median")),
        ("liger", "harness_reported", "2026-06-01", None),
    ],
)
def test_a_traces_statistic_follows_its_timer(family, timer, day, timing):
    protocol = {"comparability": {"family": family}, "measurement": {"timer": timer}}
    assert trace_timing({"observedAt": f"{day}T12:00:00Z"}, protocol) == timing
