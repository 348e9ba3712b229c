"""An exported FlashInfer run with recorded inputs, from a record that names almost nothing to a job."""

import base64
import json

import pytest

from archive.syncing import sync
from kernelindex_kit.harness import Machine, Task
from kernelindex_kit.harness.job import job_of
from kernelindex_kit.importers.definition import Definition
from kernelindex_kit.importers.results import environment_of, result_bundle
from kernelindex_kit.importers.solution import read_solution
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.records.manifest import IMPLEMENTATION, OPERATION, PROTOCOL, WORKLOAD
from reruns.claims import attached_files, claim_of
from reruns.eligibility import why_not_rerunnable
from runs.models import Run
from runs.publishing.publish import publish
from tests.archive.hub import serving
from tests.data_set import DEFINITION, IN_PYTHON, INDICES, LINE, DataSet, solution_of
from tests.records import fresh

pytestmark = pytest.mark.django_db

COMMIT = "da" * 20
FILES = f"https://huggingface.co/datasets/flashinfer-ai/flashinfer-trace/blob/{COMMIT}"
WORKLOADS = "workloads/gather/gather_h256.jsonl"
OTHER_LINE = LINE | {"uuid": "ffffffff", "inputs": LINE["inputs"] | {"indices": {"type": "safetensors", "path": "x"}}}


def publish_exported(uuid=LINE["uuid"], ns=20_000):
    """With what the export leaves out taken out: the reference, the interface, constant axes and the inputs' paths."""
    definition = Definition(DEFINITION)
    operation = OPERATION.build(
        definition.operation.metadata | {"sourceRefs": [{"url": f"{FILES}/definitions"}]},
        definition.operation.spec | {"reference": {"language": "python"}},
    )
    case = definition.case(LINE).spec | {"operationSpecDigest": operation.digest, "axes": {"rows": 64, "n": 4}}
    del case["scalars"]
    code = read_solution(solution_of(IN_PYTHON), operation).implementation
    implementation = IMPLEMENTATION.build(
        code.metadata | {"sourceRefs": [{"url": f"{FILES}/solutions/gather/quick.json"}]},
        code.spec | {"callable": {"language": "python", "path": "main.py", "symbol": "run"}},
    )
    method = {"timer": "harness_reported", "primaryStatistic": "mean"}
    protocol = PROTOCOL.build({"name": "trace"}, {"harness": {"name": "flashinfer-bench"}, "measurement": method})
    outcome = {
        "status": "passed",
        "observedAt": "2025-10-16T00:00:00Z",
        "timing": {"primaryStatistic": "mean", "latencyNs": {"mean": ns}},
        "sourceNative": {"source": "flashinfer-bench", "benchmark": DEFINITION["name"]},
    }
    manifests = (operation, WORKLOAD.build({"name": "gather"}, case), implementation, protocol)
    environment = environment_of(hardware_named("B200"))
    bundle = result_bundle(outcome, *manifests, environment, metadata={"name": f"trace-gather-{uuid[:8]}"})
    publish([bundle])
    return Run.objects.whole().get(digest=bundle.run.digest)


@pytest.fixture
def hub(tmp_path):
    DataSet(tmp_path)
    with serving("flashinfer-ai/flashinfer-trace", COMMIT) as hub:
        hub.files = {str(path.relative_to(tmp_path)): path.read_bytes() for path in tmp_path.rglob("*.*")}
        hub.files[WORKLOADS] = json.dumps(OTHER_LINE).encode() + b"\r\n" + hub.files[WORKLOADS]
        yield hub


def sync_from(hub):
    return str(sync(source=f"flashinfer-code={hub.address}"))


def test_sync_brings_all_that_its_job_needs_and_then_asks_for_nothing(hub):
    run = publish_exported()
    assert sync_from(hub).endswith("1 reference, 1 input file")
    assert why_not_rerunnable(fresh(run)) == ""
    claim = claim_of(fresh(run))
    manifests = {name: getattr(claim, name) for name in ("operation", "workload", "implementation")}
    texts = {file.digest: file.text for file in claim.files}
    job = job_of(Task(**manifests, texts=texts, attached=claim.attached, machine=Machine("cpu")))
    assert job["entry"]["interface"] == "value_returning"
    assert base64.b64decode(job["cases"][0]["inputs"]["indices"]["base64"]) == INDICES[2]
    assert {file.provenance["license"] for file in claim.files} == {"Apache-2.0"}
    hub.downloads.clear()
    assert (sync_from(hub), hub.downloads) == ("flashinfer-code: added nothing", [])


def test_a_workload_that_stands_for_two_recordings_gets_neither(hub):
    run = publish_exported()
    publish_exported(OTHER_LINE["uuid"], ns=30_000)
    assert "timed on 2 sets of inputs" in sync_from(hub)
    assert "inputs" not in attached_files(run)


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        (WORKLOADS, b"{", "is not valid JSON Lines"),
        (WORKLOADS, json.dumps(LINE | {"axes": {"rows": 65, "N": 4}}).encode(), "has 0 lines that fit it"),
        ("blob/workloads/gather/gather_h256.safetensors", b"<html>", "is not a safetensors file"),
    ],
    ids=["lines", "sizes", "blob"],
)
def test_inputs_that_may_not_be_the_workloads_are_refused(hub, path, content, cause):
    run = publish_exported()
    hub.files[path] = content
    assert cause in sync_from(hub)
    assert "inputs" not in attached_files(run)
