import json

import pytest
from django.db import transaction

from archive.exporting import export_to
from archive.ingesting import ingest_all
from archive.syncing import sync
from kernelindex_kit.importers.definition import Definition
from kernelindex_kit.importers.paths import read_path
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.digests import text_digest
from reruns.attaching import attach_file
from reruns.claims import attached_files, claim_of, is_trusted
from runs.models import Artifact, AttachedFile, Source
from runs.publishing.corrections import take_down_artifact
from runs.publishing.publish import publish
from tests.archive.exported_runs import publish_exported
from tests.archive.hub import serving
from tests.records import fresh

pytestmark = pytest.mark.django_db

COMMIT = "da" * 20
FILES = f"https://huggingface.co/datasets/flashinfer-ai/flashinfer-trace/blob/{COMMIT}"
CODE = "def run(x):\n    return x + x\n"
TENSOR = {"shape": ["n"], "dtype": "bfloat16"}
DEFINITION = {
    "name": "double",
    "op_type": "norm",
    "axes": {"n": {"type": "var"}},
    "inputs": {"x": TENSOR},
    "outputs": {"y": TENSOR},
    "reference": "def run(x):\n    return 2 * x\n",
}


def solution(name, code, **other_files):
    sources = [{"path": path, "content": text} for path, text in {"main.py": code, **other_files}.items()]
    build = {"language": "python", "entry_point": "main.py::run", "destination_passing_style": False}
    return json.dumps({"name": name, "definition": "double", "spec": build, "sources": sources}).encode()


def publish_solution(name, code, **options):
    options.setdefault("code_url", f"{FILES}/solutions/baseline/norm/double/{name}.json")
    return publish_exported("flashinfer-bench", name, code, operation_url=f"{FILES}/definitions", **options)


@pytest.fixture
def hub():
    with serving("flashinfer-ai/flashinfer-trace", COMMIT) as hub:
        hub.files = {
            "definitions/gemm/other.json": b"{}",
            "definitions/norm/double.json": json.dumps(DEFINITION).encode(),
            "solutions/baseline/norm/double/add.json": solution("add", CODE),
        }
        yield hub


def sync_from(hub, **options):
    return sync(source=f"flashinfer-code={hub.address}", **options)


def test_it_fills_in_the_source_the_solution_and_the_reference_with_their_licence(hub):
    run = publish_solution("add", CODE)
    Source.objects.update(trusted=True)
    assert str(sync_from(hub)) == "flashinfer-code: added 1 source file, 1 whole solution, 1 reference"
    run = fresh(run)
    files = {file.role: file for file in claim_of(run).files}
    assert (files["source"].text, files["reference"].text) == (CODE, Definition(DEFINITION).file.text)
    assert files["reference"].provenance["url"] == f"{FILES}/definitions/norm/double.json"
    assert {file.provenance["license"] for file in files.values()} == {"Apache-2.0"}
    assert run.standing.holds_source
    assert not is_trusted(run)


def test_a_second_sync_asks_for_nothing(hub):
    publish_solution("add", CODE)
    sync_from(hub)
    hub.downloads.clear()
    assert (str(sync_from(hub)), hub.downloads) == ("flashinfer-code: added nothing", [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (solution("mul", "def run(x): return 0 * x"), "has the digest sha256:"),
        (b"<html>", "is not valid JSON"),
        (b'{"name": "mul"}', "is required"),
        (None, "404"),
    ],
)
def test_a_solution_that_is_not_the_named_one_is_refused_and_the_rest_are_taken(hub, content, cause):
    publish_solution("add", CODE)
    refused = publish_solution("mul", "def run(x): return 2 * x")
    if content:
        hub.files["solutions/baseline/norm/double/mul.json"] = content
    done = sync_from(hub)
    assert cause in done.refusals[0]
    assert (done.problems, done.added["source"], done.still_missing) == ((), 1, 1)
    assert "solution" not in attached_files(refused)
    assert Artifact.objects.count() == 3


def test_a_sync_that_is_cut_keeps_what_it_had_and_then_fetches_only_the_rest(hub):
    publish_solution("add", CODE)
    hub.cuts["definitions/norm/double.json"] = 10
    cut = sync_from(hub)
    assert "stopped: the download failed" in str(cut)
    assert cut.added["source"] == 1
    hub.downloads.clear()
    assert str(sync_from(hub)) == "flashinfer-code: added 1 reference"
    assert hub.downloads == [("definitions/norm/double.json", 0)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"norm/double.json": DEFINITION | {"inputs": {"x": TENSOR | {"dtype": "float32"}}}}, "other sizes, inputs"),
        ({"norm/double.json": DEFINITION | {"name": "triple"}}, "another name"),
        ({"norm/double.json": {"name": "double"}}, "is required"),
        ({"gemm/double.json": DEFINITION}, "2 definitions named double"),
    ],
)
def test_a_definition_that_may_not_be_the_operations_is_refused(hub, files, cause):
    run = publish_solution("add", CODE)
    hub.files |= {f"definitions/{path}": json.dumps(document).encode() for path, document in files.items()}
    assert cause in str(sync_from(hub))
    assert "reference" not in attached_files(run)


def test_an_operation_that_stands_for_two_definitions_gets_neither(hub):
    run = publish_solution("add", CODE)
    publish_solution("add", CODE, benchmark="double_causal")
    assert "several definitions: double, double_causal" in str(sync_from(hub))
    assert "reference" not in attached_files(run)


def test_an_implementation_that_stands_for_two_solutions_gets_neither(hub):
    hub.files["solutions/baseline/norm/double/add.json"] = solution("add", CODE, kernel="one")
    run = publish_solution("add", CODE)
    publish_solution("add", CODE, title="add_tuned · double", ns=900_000)
    assert "timed both add and add_tuned" in str(sync_from(hub))
    assert "solution" not in attached_files(run)


@pytest.mark.parametrize("link", ["{origin}/storage/x.json", f"{FILES}/%2E%2E/%2E%2E/x.json"])
def test_a_record_cannot_lead_out_of_the_data_set(hub, link):
    publish_solution("add", CODE, code_url=link.format(origin=hub.origin))
    assert "the data set" in sync_from(hub).refusals[0]
    assert hub.downloads == [("definitions/norm/double.json", 0)]


def test_a_changed_definition_replaces_the_attached_one_only_on_request(hub):
    run = publish_solution("add", CODE)
    sync_from(hub)
    changed = DEFINITION | {"reference": "def run(x):\n    return x + x\n"}
    hub.files["definitions/norm/double.json"] = json.dumps(changed).encode()
    assert str(sync_from(hub)) == "flashinfer-code: added nothing"
    assert str(sync_from(hub, replace_attached=True)) == "flashinfer-code: added 1 reference"
    assert attached_files(run)["reference"] == Definition(changed).file.digest
    assert AttachedFile.objects.filter(role="reference").count() == 2


def test_a_takedown_reaches_the_solution_that_holds_the_code_and_no_sync_undoes_it(hub, admin):
    run = publish_solution("add", CODE)
    sync_from(hub)
    for digest in (text_digest(CODE), attached_files(run)["reference"]):
        take_down_artifact(artifact=Artifact.objects.get(pk=digest), actor=admin, reason="Its author asked.")
    assert str(sync_from(hub, replace_attached=True)) == "flashinfer-code: added nothing"
    assert not Artifact.objects.held().exists()


def test_another_index_s_solution_does_not_bring_back_code_that_was_taken_down(hub, admin, tmp_path):
    publish_solution("add", CODE)
    with transaction.atomic():
        sync_from(hub)
        export_to(tmp_path / "other.jsonl")
        transaction.set_rollback(True)
    publish([File.of_code("source", "main.py", CODE)])
    take_down_artifact(artifact=Artifact.objects.get(), actor=admin, reason="Its author asked.")

    (done,) = ingest_all(readings=read_path(tmp_path / "other.jsonl", Options()))
    assert not done.problems
    assert AttachedFile.objects.count() == 2
    assert [file.file_name for file in Artifact.objects.held()] == ["double.json"]


def test_a_takedown_spares_a_file_that_is_attached_as_a_solution_but_holds_no_copy(admin):
    run = publish_solution("add", CODE)
    publish([File.of_code("source", "main.py", CODE)])
    attach_file(manifest_digest=run.implementation_id, role="solution", file=File.of_code("solution", "a.py", "# a"))
    take_down_artifact(artifact=Artifact.objects.get(text=CODE), actor=admin, reason="Its author asked.")
    assert Artifact.objects.held().get().text == "# a"
