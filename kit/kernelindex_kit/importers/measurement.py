"""A measurement by our own harness, as a bundle."""

from collections.abc import Iterable
from typing import Any, cast

import orjson
from pydantic import TypeAdapter, ValidationError

from kernelindex_kit.policy import kernelbot
from kernelindex_kit.policy.comparison import primary_measurement
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.policy.speedup import figures_of, speedup_of
from kernelindex_kit.policy.statistics import aggregation_of, latency_of, statistic_of
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.digests import canonical_json
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.run import BenchmarkRun, Correctness
from kernelindex_kit.records.kinds.workload import WorkloadSpec
from kernelindex_kit.records.manifest import ENVIRONMENT, PROTOCOL, RUN, Manifest
from kernelindex_kit.records.measurement import Case, Measurement, is_timed
from kernelindex_kit.records.values import Count

COMPARATOR = "kernelindex_relative"
_SAMPLES = TypeAdapter(dict[str, list[Count]])


def bundle_of(
    measurement: Measurement,
    operation: Manifest[OperationSpec],
    workload: Manifest[WorkloadSpec],
    implementation: Manifest[ImplementationRevision],
    files: Iterable[File] = (),
) -> Bundle:
    """`files` are carried along with the samples, log and telemetry: the code and the reference, usually."""
    card = card_of(measurement["environment"]["hardware"])
    protocol = PROTOCOL.build({"name": "kernelindex-harness", "title": "KernelIndex harness"}, measurement["protocol"])
    environment = ENVIRONMENT.build({"name": card.slug, "title": card.name}, measurement["environment"])
    log_text = f"{measurement['check']['reason']}\n{measurement['log']}".strip()
    log = File.of("logs", "harness.log", "text/plain", log_text)
    artifacts = [*files, log, _telemetry_file(measurement)]
    run: BenchmarkRun = {
        "implementationDigest": implementation.digest,
        "workloadDigest": workload.digest,
        "protocolDigest": protocol.digest,
        "environmentDigest": environment.digest,
        "status": measurement["status"],
        "evidence": {"logs": log.ref},
        "observedAt": measurement["observedAt"],
    }
    if measurement["check"]["checkedCalls"]:
        errors = {name: value for name, value in measurement["check"].items() if name.startswith("maximum")}
        comparator = kernelbot.COMPARATOR if kernelbot.is_task_workload(workload.spec) else COMPARATOR
        run["correctness"] = cast(Correctness, {"comparator": comparator, **errors})
    if is_timed(measurement):
        samples = _samples_file(measurement)
        artifacts.append(samples)
        run["evidence"]["rawSamples"] = samples.ref
        _add_timing(run, measurement, workload.spec)
        _add_speedup(run, measurement)
    name = f"{implementation.metadata['name']}-{card.slug}"
    title = f"{implementation.title} · {card.name}"
    manifest = RUN.build({"name": name[:200], "title": title[:200]}, run)
    return Bundle(manifest, protocol, environment, operation, workload, implementation, artifacts=tuple(artifacts))


def _add_timing(run: BenchmarkRun, measurement: Measurement, workload: WorkloadSpec) -> None:
    """A mean goes in `timing`, with its interval. A suite's other aggregations go in `measurements`."""
    cases = [case["samplesNs"] for case in measurement["cases"]]
    count = sum(len(samples) for samples in cases)
    statistic = aggregation_of(workload)
    if statistic == "mean":
        run["timing"] = {"primaryStatistic": "mean", "samples": count, "latencyNs": latency_of(cases)}
    elif value := statistic_of(measurement, statistic, workload):
        run["measurements"] = [
            {"metric": "latency", "unit": "ns", "statistic": statistic, "value": round(value), "sampleCount": count}
        ]


def _add_speedup(run: BenchmarkRun, measurement: Measurement) -> None:
    """It follows the time, which stays the figure that is ranked."""
    speedup = speedup_of(measurement)
    if speedup and primary_measurement(run):
        run["measurements"] = [*run.get("measurements", []), *figures_of(speedup)]


def _case_samples(case: Case) -> dict[str, Any]:
    samples: dict[str, Any] = {"id": case["id"], "samples": case["samplesNs"]}
    if "judgeBoundNs" in case:
        samples["judgeBound"] = case["judgeBoundNs"]
    if "referenceSamplesNs" in case:
        samples["referenceSamples"] = case["referenceSamplesNs"]
    return samples


def _samples_file(measurement: Measurement) -> File:
    cases = [_case_samples(case) for case in measurement["cases"]]
    text = canonical_json({"unit": "ns", "cases": cases})
    return File.of("raw_samples", "samples.json", "application/json", text)


def _telemetry_file(measurement: Measurement) -> File:
    facts: dict[str, Any] = {**measurement["telemetry"], "sandboxed": measurement["sandboxed"]}
    if "busyShare" in measurement:
        facts["busyShare"] = measurement["busyShare"]
    return File.of("telemetry", "telemetry.json", "application/json", canonical_json(facts))


def read_samples(text: str) -> dict[str, list[int]]:
    """Nanoseconds in call order, by case id ("" outside a suite). Empty for another tool's samples file."""
    try:
        document = orjson.loads(text)
        cases = {case["id"]: case["samples"] for case in document["cases"]}
        return _SAMPLES.validate_python(cases, strict=True) if document["unit"] == "ns" else {}
    except (orjson.JSONDecodeError, KeyError, TypeError, ValidationError):
        return {}


def read_telemetry(bundle: Bundle) -> dict[str, Any]:
    """Empty for a bundle that has none, or that has another tool's."""
    text = next((file.text for file in bundle.artifacts if file.role == "telemetry"), "")
    try:
        facts = orjson.loads(text)
    except orjson.JSONDecodeError:
        return {}
    return facts if isinstance(facts, dict) else {}
