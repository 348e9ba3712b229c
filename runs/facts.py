"""Manifests as labelled facts, in words. The run page lists them, and compare sets them side by side."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, cast

from kernelindex_kit.importers.kernelbench_eval import EXCESSIVE_SPEEDUP
from kernelindex_kit.policy.figures import figure, significant
from kernelindex_kit.policy.hardware import CPU_VENDOR, card_of
from kernelindex_kit.policy.naming import aggregation_label, ordered_axes, worded_settings
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.kinds.workload import WorkloadCase, WorkloadSpec, WorkloadSuite

Facts = list[tuple[str, str]]

_LABELS = {
    "cudaToolkit": "CUDA",
    "eccEnabled": "ECC",
    "kernel": "OS kernel",
    "memoryBytes": "Memory",
    "nanPolicy": "NaN policy",
    "powerLimitWatts": "Power limit",
    "warmupDuration": "Warm-up time",
    "warmupIterations": "Warm-up calls",
    "measuredIterations": "Timed calls",
}
_STATISTICS = {"minimum": "min", "maximum": "max", "p05": "5th percentile", "p95": "95th percentile", "mad": "MAD"}
_SOL_METRICS = ("sol_score", "avg_speedup", "fast_1_count", "fast_1_total")


def protocol_facts(protocol: BenchmarkProtocol) -> Facts:
    harness = protocol["harness"]
    version = harness.get("version", "")
    return [
        ("Harness", harness["name"] if version in harness["name"] else f"{harness['name']} {version}"),
        *_fields(harness, "Harness", but=("name", "version")),
        ("Timer", protocol["measurement"]["timer"]),
        *_fields(protocol["measurement"], but=("timer",)),
        *_fields(protocol.get("correctness", {}), "Correctness"),
        *_fields(protocol.get("devicePolicy", {})),
        *_fields(protocol.get("comparability", {}), "Comparability"),
    ]


def environment_facts(environment: ExecutionEnvironment) -> Facts:
    hardware, software, settings = environment["hardware"], environment["software"], environment.get("settings", {})
    card = card_of(hardware)
    architecture = card.architecture if hardware["architecture"] == "unknown" else hardware["architecture"]
    device = hardware["product"] if architecture == "unknown" else f"{hardware['product']} ({architecture})"
    on_cpu = hardware["vendor"] == CPU_VENDOR
    facts = [("CPU" if on_cpu else "GPU", device)]
    if "count" in hardware:
        facts.append(("Threads" if on_cpu else "GPUs", str(hardware["count"])))
    facts += _fields(hardware, but=("vendor", "product", "architecture", "count"))
    if framework := software.get("framework"):
        facts.append(("Framework", f"{framework['name']} {framework['version']}"))
    return [
        *facts,
        *_fields(software, but=("framework", "libraries")),
        *((_label(name), version) for name, version in software.get("libraries", {}).items()),
        *_fields(settings, but=("environmentVariables",)),
        *settings.get("environmentVariables", {}).items(),
        *_fields(environment, but=("hardware", "software", "settings")),
    ]


def workload_facts(workload: WorkloadSpec, operation: OperationSpec, title: str = "") -> Facts:
    """Axes, tensors and scalars keep the names that their code gives them."""
    if "cases" in workload:
        suite = cast(WorkloadSuite, workload)
        facts = [
            ("Cases", str(len(suite["cases"]))),
            ("Aggregation", aggregation_label(suite)),
        ]
    else:
        facts = list(_case_facts(workload, operation, title))
    return [*facts, *_fields(workload["correctness"])]


def suite_cases(workload: WorkloadSpec, operation: OperationSpec) -> tuple[str, list[str]]:
    """The sizes that all cases of a suite share, and those of each case. Both are empty for a single case."""
    if "cases" not in workload:
        return "", []
    cases = [case["axes"] for case in cast(WorkloadSuite, workload)["cases"]]
    shared = {name: size for name, size in cases[0].items() if all(axes.get(name) == size for axes in cases)}
    sizes = " · ".join(f"{name} = {size}" for name, size in ordered_axes(shared, operation))
    return sizes, [
        " · ".join(f"{name} = {size}" for name, size in axes.items() if name not in shared) for axes in cases
    ]


def correctness_facts(run: BenchmarkRun) -> Facts:
    return list(_fields(run.get("correctness", {})))


def measurement_facts(run: BenchmarkRun) -> Facts:
    facts = []
    if timing := run.get("timing"):
        for statistic, value in timing["latencyNs"].items():
            if isinstance(value, int):
                facts.append(_measured("latency", statistic, value, "ns", timing.get("samples")))
        if interval := timing["latencyNs"].get("confidence95"):
            facts.append(("Latency · 95% interval", f"{interval[0]:,} to {interval[1]:,} ns"))
    for given in run.get("measurements", []):
        facts.append(
            _measured(given["metric"], given["statistic"], given["value"], given["unit"], given.get("sampleCount"))
        )
    return facts


def external_id(run: BenchmarkRun) -> str:
    """SOL-ExecBench's bare numbers are those of its submissions."""
    if not (native := run.get("sourceNative")):
        return ""
    given = native.get("externalId", "")
    return f"submission/{given}" if native["source"] == "sol-execbench" and given.isdigit() else given


def native_metrics(run: BenchmarkRun) -> str:
    """The source's own figures, in its own units."""
    metrics = dict(run["sourceNative"].get("metrics", {})) if "sourceNative" in run else {}
    parts = []
    if all(name in metrics for name in _SOL_METRICS):
        score, speedup, faster, cases = map(metrics.pop, _SOL_METRICS)
        parts = [f"SOL {score:.4f}", f"{speedup:,.2f}× reference", f"{faster:.0f}/{cases:.0f} cases faster"]
    if metrics.pop(EXCESSIVE_SPEEDUP, None):
        parts.append("KernelBench warned that the speed-up is unusually large")
    for name, value in metrics.items():
        rounded = (
            f"{value:,.0f}" if abs(value) >= 1000 else f"{Decimal(f'{value:.4g}'):{'f' if abs(value) > 1e-7 else 'g'}}"
        )
        parts.append(f"{name.replace('_', ' ')} {rounded}")
    return " · ".join(parts)


def _case_facts(case: WorkloadCase, operation: OperationSpec, title: str) -> Iterator[tuple[str, str]]:
    for name, size in ordered_axes(case["axes"], operation):
        yield name, str(size)
    for name, tensor in case["tensors"].items():
        strides = f", strides {tensor['strides']}" if "strides" in tensor else ""
        data = f", {tensor['data']['generator']}" if "data" in tensor else ""
        yield name, f"{tensor['dtype']} {tensor['shape']}{strides}{data}"
    worded = worded_settings(case, title)
    for name, scalar in case.get("scalars", {}).items():
        value, dtype = scalar["value"], scalar["dtype"]
        if name in worded:
            setting, text = worded[name]
            yield setting, text or "yes"
        elif dtype == "bool":
            yield name, _worded(name, bool(value))
        elif dtype == "unknown":
            yield name, f"{value:.10g}"
        else:
            yield name, f"{value:.10g} ({dtype})"


def _measured(metric: str, statistic: str, value: float, unit: str, samples: int | None) -> tuple[str, str]:
    label = f"{_label(metric)} · {_STATISTICS.get(statistic, statistic.replace('_', ' '))}"
    return label, figure(value, unit) + (f" · n={samples}" if samples else "")


def _fields(fields: Mapping[str, Any], prefix: str = "", *, but: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    for name, value in fields.items():
        if name not in but:
            yield f"{prefix} {_label(name).lower()}" if prefix else _label(name), _worded(name, value)


@lru_cache(maxsize=1024)
def _label(name: str) -> str:
    return _LABELS.get(name) or re.sub(r"(?=[A-Z])|_", " ", name).capitalize()


def _worded(name: str, value: object) -> str:
    match name, value:
        case _, bool():
            return "yes" if value else "no"
        case "memoryBytes", int(size):
            return f"{significant(size / 2**30)} GiB"
        case "warmupDuration", int(nanoseconds):
            return figure(nanoseconds)
        case "powerLimitWatts", _:
            return f"{value:g} W"
        case "maximumAbsoluteError" | "maximumRelativeError", float():
            return f"{value:.3g}"
        case _, float():
            # Exact, since a matched ratio of 0.9999 is not 1.
            return f"{value:.10g}"
    return str(value)
