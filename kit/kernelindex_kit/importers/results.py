"""The parts of a run that every tool's results need: figures, the environment and the bundle around them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Any, cast

from kernelindex_kit.importers.units import checked_unit, metric_of
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.records import names
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.kinds.envelope import Metadata
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment, Hardware, Software
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import BenchmarkRun, Figure
from kernelindex_kit.records.kinds.workload import WorkloadSpec
from kernelindex_kit.records.manifest import ENVIRONMENT, RUN, Manifest
from kernelindex_kit.records.values import NANOSECONDS

UNSPECIFIED = "unspecified"


def whole_nanoseconds(value: float, unit: str) -> int:
    """Through the decimal digits as the file wrote them, since multiplying floats can round the other way."""
    return round(Decimal(repr(value)) * NANOSECONDS[unit])


def confidence95(mean: int, deviation: float, samples: int, least: int = 0) -> list[int]:
    """The normal interval of a mean. It does not reach below `least`, the fastest sample."""
    margin = 1.96 * deviation / math.sqrt(samples)
    lowest = min(least, mean)
    return [max(round(mean - margin), lowest), round(mean + margin)]


def measured_figure(value: float, unit_name: str, statistic: str) -> Figure:
    """One of a run's `measurements`: a time, an amount of memory or a rate. `unit_name` is as a person writes it."""
    return figure_in(value, checked_unit(unit_name), statistic)


def figure_in(value: float, unit: str, statistic: str) -> Figure:
    """The same, for a unit that already has the index's spelling."""
    if unit in NANOSECONDS:
        return {"metric": "latency", "unit": "ns", "statistic": statistic, "value": whole_nanoseconds(value, unit)}
    return {"metric": metric_of(unit), "unit": unit, "statistic": statistic, "value": value}


def environment_of(hardware: Hardware, software: Software | None = None) -> Manifest[ExecutionEnvironment]:
    metadata = names.titled(card_of(hardware).name)
    return ENVIRONMENT.build(metadata, {"hardware": hardware, "software": software or {}})


def result_bundle(
    outcome: dict[str, Any],
    operation: Manifest[OperationSpec],
    workload: Manifest[WorkloadSpec],
    implementation: Manifest[ImplementationRevision],
    protocol: Manifest[BenchmarkProtocol],
    environment: Manifest[ExecutionEnvironment],
    files: Iterable[File | None] = (),
    metadata: Metadata | None = None,
) -> Bundle:
    """`outcome` is the run's spec without the digests, which are filled in here."""
    artifacts = tuple(file for file in files if file)
    spec = {
        **outcome,
        "implementationDigest": implementation.digest,
        "workloadDigest": workload.digest,
        "protocolDigest": protocol.digest,
        "environmentDigest": environment.digest,
    }
    for file in artifacts:
        if file.role == "logs":
            spec["evidence"] = {"logs": file.ref}
    run = RUN.build(metadata or names.titled(implementation.title), cast(BenchmarkRun, spec))
    return Bundle(run, protocol, environment, operation, workload, implementation, artifacts=artifacts)


def also_known_as(bundle: Bundle, other: Bundle) -> Bundle:
    """Give `bundle` the digest of `other` as an alias, so that an index which holds `other` does not publish both."""
    aliases = (*bundle.history.aliases, other.run.digest, *other.history.aliases)
    return replace(bundle, history=replace(bundle.history, aliases=aliases))
