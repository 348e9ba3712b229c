import copy
import json
import math

import pytest

from kernelindex_kit.harness.job import job_of
from kernelindex_kit.harness.protocol import protocol_of
from kernelindex_kit.harness.subjects import definition_subject, module_subject
from kernelindex_kit.host_check.trials import SPIN
from kernelindex_kit.importers.measurement import bundle_of, read_samples
from kernelindex_kit.policy.mismatches import differences_from_claim
from kernelindex_kit.policy.runnable import obstacles_to_running
from kernelindex_kit.policy.statistics import latency_of, statistic_of
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.measurement import parse_measurement
from tests.kit.harness.measuring import CPU, EXAMPLES

MODULE = module_subject(SPIN)
SWIGLU = [EXAMPLES / "swiglu" / name for name in ("definition.json", "solution.json", "workload.jsonl")]
SUITE, ONE_CASE = definition_subject(*SWIGLU), definition_subject(*SWIGLU, case=1)
UNPROVEN = {"outcome": "unproven", "reason": "It proves nothing.", "checkedCalls": 2}


def case(samples=(100, 200, 600), shape=(1024,), dtype="fp32", **values):
    inputs = [{"shape": list(shape), "dtype": dtype}]
    return {"id": "", "inputs": inputs, "values": {"size": 1024, "milliseconds": 5} | values, "samplesNs": [*samples]}


def measurement(**changes):
    document = {
        "status": "passed",
        "check": {"outcome": "passed", "reason": "", "checkedCalls": 2},
        "cases": [case()],
        "referenceDigest": MODULE.files[0].digest,
        "sourceDigest": MODULE.files[0].digest,
        "protocol": protocol_of(job_of(MODULE.task(machine=CPU))),
        "environment": {"hardware": {"vendor": "cpu", "product": "Test", "architecture": "x86_64"}, "software": {}},
        "sandboxed": True,
        "telemetry": {},
        "log": "",
        "observedAt": "2026-09-01T00:00:00Z",
    }
    return parse_measurement(document | changes)


def specs(subject):
    return copy.deepcopy([subject.operation.spec, subject.workload.spec, subject.implementation.spec])


def bundled(measured):
    return bundle_of(measured, MODULE.operation, MODULE.workload, MODULE.implementation, MODULE.files)


def test_a_run_takes_its_figures_from_the_samples_that_it_carries():
    bundle = bundled(measurement())
    high = round(300 + 1.96 * math.sqrt(70_000 / 3))
    spread = {"median": 200, "minimum": 100, "maximum": 600, "p05": 110, "p95": 560, "mad": 100}
    assert bundle.run.spec["timing"]["latencyNs"] == {"mean": 300, "confidence95": [100, high], **spread}
    assert [read_samples(file.text) for file in bundle.artifacts if file.role == "raw_samples"] == [
        {"": [100, 200, 600]}
    ]


def test_telemetry_does_not_split_a_comparison_group():
    one, other = bundled(measurement(telemetry={"clocks.sm": "1980"})), bundled(measurement(busyShare=0.5))
    assert (one.environment.digest, one.protocol.digest) == (other.environment.digest, other.protocol.digest)


@pytest.mark.parametrize("changes", [{"check": UNPROVEN}, {"cases": []}, {"cases": [case(samples=[])]}])
def test_a_measurement_cannot_pass_without_proof_and_samples(changes):
    with pytest.raises(RecordError, match="passed"):
        measurement(**changes)


@pytest.mark.parametrize("text", ["", "[1, 2]", json.dumps({"unit": "ns", "cases": [{"id": "", "samples": ["1"]}]})])
def test_another_tools_samples_read_as_none(text):
    assert read_samples(text) == {}


def test_a_suite_aggregates_its_cases_with_equal_weight():
    measured, suite = measurement(cases=[case([100, 100, 400]), case([800])]), specs(SUITE)[1]
    assert [statistic_of(measured, name, suite) for name in ("mean", "unspecified", "unknown")] == [500, 450, None]
    assert latency_of([[100, 100, 400], [800]]) == {"mean": 500}
    suite["aggregation"]["statistic"] = "geomean"
    assert statistic_of(measured, "geomean", suite) == pytest.approx(400)


@pytest.mark.parametrize(
    ("changes", "difference"),
    [
        ({"cases": [case(shape=[8])]}, "The input x was fp32 [8], not fp32 [1024]."),
        ({"cases": [case(dtype="fp16")]}, "The input x was fp16 [1024], not fp32 [1024]."),
        ({"cases": [case(milliseconds=1)]}, "milliseconds was 1, not 5."),
        ({"cases": [case(), case()]}, "2 cases ran, not 1."),
        ({"sourceDigest": "sha256:" + "0" * 64}, "The source that ran is sha256:000"),
    ],
)
def test_what_differs_from_the_claim_is_named(changes, difference):
    (found,) = differences_from_claim(measurement(**changes), *specs(MODULE))
    assert found.startswith(difference)


@pytest.mark.parametrize(
    ("subject", "change", "reason"),
    [
        (MODULE, lambda operation, workload, code: code.pop("source"), "no source"),
        (MODULE, lambda operation, workload, code: operation.pop("reference"), "no reference"),
        (MODULE, lambda operation, workload, code: code["callable"].update(interface="tensorrt"), "mode tensorrt"),
        (SUITE, lambda operation, workload, code: code["callable"].update(language="rust"), "language is rust"),
        (SUITE, lambda operation, workload, code: code["callable"].update(language="cuda"), "solution's JSON"),
        (SUITE, lambda operation, workload, code: workload["correctness"].pop("description"), "not their inputs"),
        (
            ONE_CASE,
            lambda operation, workload, code: workload["tensors"]["up"]["data"].update(generator="safetensors"),
            "up",
        ),
    ],
)
def test_what_cannot_run_says_why(subject, change, reason):
    manifests = specs(subject)
    assert obstacles_to_running(*manifests) == []
    change(*manifests)
    (obstacle,) = obstacles_to_running(*manifests)
    assert reason in obstacle.reason
