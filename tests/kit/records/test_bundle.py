import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelindex_kit.policy.comparison import comparison_key, correctness_key
from kernelindex_kit.records.bundle import parse_bundle
from kernelindex_kit.records.digests import canonical_json, json_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.manifest import IMPLEMENTATION
from kernelindex_kit.records.values import parse_duration
from runs.starter import starter_bundles


def changed(path, value):
    document = json.loads(json.dumps(starter_bundles()[0].document))
    *parents, last = path.split(".")
    target = document
    for key in parents:
        target = target[key]
    target[last] = value
    return document


def test_the_seed_bundles_have_their_published_digests_and_keys(shared):
    with (shared / "seeds/expected.tsv").open() as file:
        expected = list(csv.DictReader(file, delimiter="\t"))
    assert len(expected) == 5
    for row in expected:
        bundle = parse_bundle(json.loads((shared / f"seeds/{row['record']}.bundle.json").read_text()))
        correctness = correctness_key(bundle.workload.spec)
        key = comparison_key(bundle.run.spec, operation_digest=bundle.operation.digest, correctness=correctness)
        assert (bundle.run.digest, key) == (row["run digest"], row["comparison key"])


def test_the_starter_records_hold_the_published_timing_of_the_other_mode(shared):
    natives = {b.run.spec["sourceNative"]["externalId"]: b.run.spec["sourceNative"] for b in starter_bundles()}
    assert len(natives) == 8
    with (shared / "seeds/other-mode.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            metrics = natives[f"{row['host']}/{row['mode']}/{row['problem']}"]["metrics"]
            assert metrics == {name: float(row[name]) for name in ("mean_ms", "std_ms", "min_ms", "max_ms")}


def test_text_and_digest_are_those_of_the_canonical_document():
    run = starter_bundles()[0].run
    assert run.text == canonical_json(run.document)
    assert run.digest == json_digest({key: value for key, value in run.document.items() if key != "metadata"})


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("run.spec.speed", 1, "is not a known field"),
        ("run.spec.timing", None, "must not be null"),
        ("run.spec.timing.samples", True, "must be a valid integer"),
        ("run.spec.timing.samples", 2**53, "smaller than 2^53"),
        ("run.spec.timing.latencyNs.mean", "3 minutes", "a number and a unit"),
        ("run.spec.timing.latencyNs.mean", "0.5 ns", "whole number of nanoseconds"),
        ("run.spec.timing.latencyNs.confidence95", [2, 1], "the lower one first"),
        ("run.spec.timing.latencyNs.confidence95", [2], "must be two durations"),
        ("run.metadata.title", "x" * 201, "must have at most 200 characters"),
        ("run.spec.sourceNative.metrics.mean_ms", float("nan"), "not NaN or Infinity"),
        ("run.spec.observedAt", "2026-03-05T08:38:15+01:00", "UTC instant"),
        ("run.spec.observedAt", "2026-02-30T08:38:15Z", "range"),
        ("run.metadata.title", "a\0b", "NUL"),
        ("run.metadata.title", "\ud800", "not valid Unicode"),
        ("run.spec.protocolDigest", "sha256:" + "0" * 64, "but the BenchmarkProtocol in this bundle is"),
        ("workload.kind", "OperationSpec", "must be WorkloadCase or WorkloadSuite"),
    ],
)
def test_a_bad_field_is_named_with_its_cause(path, value, cause):
    with pytest.raises(RecordError) as refused:
        parse_bundle(changed(path, value))
    (problem,) = refused.value.problems
    assert problem.path == path
    assert cause in problem.cause


def test_spelling_a_duration_or_editing_metadata_keeps_the_digest():
    run = starter_bundles()[0].run
    spelt = f"{run.spec['timing']['latencyNs']['mean'] / 1e6} ms"
    assert parse_bundle(changed("run.spec.timing.latencyNs.mean", spelt)).run.digest == run.digest
    assert parse_bundle(changed("run.metadata.title", "Another")).run.digest == run.digest


def test_support_lists_are_sets():
    document = changed("implementation.spec.support.dtypes", ["fp32", "bf16", "fp32"])
    assert IMPLEMENTATION.parse(document["implementation"]).spec["support"]["dtypes"] == ["bf16", "fp32"]


@given(st.integers(0, 2**53 - 1))
def test_durations_are_converted_in_decimal(ns):
    assert parse_duration(f"{ns // 10**6}.{ns % 10**6:06} ms") == ns


def test_a_title_is_one_line():
    assert parse_bundle(changed("run.metadata.title", "a\r\nRetracted: b")).run.title == "a Retracted: b"


def test_a_whole_number_is_the_same_however_it_is_written():
    runs = [parse_bundle(changed("run.spec.sourceNative.metrics.mean_ms", value)).run for value in (3, 3.0)]
    assert runs[0].digest == runs[1].digest
    assert [type(run.spec["sourceNative"]["metrics"]["mean_ms"]) for run in runs] == [int, int]
