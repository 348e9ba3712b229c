"""Manifests as labelled facts, in words. The run page lists them, and compare sets them side by side."""

import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any, cast

from kernelindex_kit.importers.kernelbench_eval import EXCESSIVE_SPEEDUP
from kernelindex_kit.policy.figures import figure, significant
from kernelindex_kit.policy.hardware import CPU_VENDOR, card_of
from kernelindex_kit.policy.naming import aggregation_label, ordered_axes, worded_settings
from kernelindex_kit.policy.speedup import SPEEDUP_METRIC, speedup_in_run
from kernelindex_kit.policy.speedup_wording import speedup_in_words
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.kinds.operation import OperationSpec
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.kinds.workload import WorkloadCase, WorkloadSpec, WorkloadSuite

# Each is a label and a value.
type Facts = list[tuple[str, str]]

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
    name = harness["name"]
    version = harness.get("version", "")
    facts = [("Harness", name if version in name else f"{name} {version}")]
    facts += _fields(harness, "Harness", but=("name", "version"))
    facts.append(("Timer", protocol["measurement"]["timer"]))
    facts += _fields(protocol["measurement"], but=("timer",))
    facts += _fields(protocol.get("correctness", {}), "Correctness")
    facts += _fields(protocol.get("devicePolicy", {}))
    facts += _fields(protocol.get("comparability", {}), "Comparability")
    return facts


def environment_facts(environment: ExecutionEnvironment) -> Facts:
    facts = _hardware_facts(environment)
    facts += _software_facts(environment)
    settings = environment.get("settings", {})
    facts += _fields(settings, but=("environmentVariables",))
    facts += settings.get("environmentVariables", {}).items()
    facts += _fields(environment, but=("hardware", "software", "settings"))
    return facts


def _hardware_facts(environment: ExecutionEnvironment) -> Facts:
    hardware = environment["hardware"]
    architecture = hardware["architecture"]
    if architecture == "unknown":
        architecture = card_of(hardware).architecture
    device = hardware["product"]
    if architecture != "unknown":
        device += f" ({architecture})"
    on_cpu = hardware["vendor"] == CPU_VENDOR
    facts = [("CPU" if on_cpu else "GPU", device)]
    if "count" in hardware:
        facts.append(("Threads" if on_cpu else "GPUs", str(hardware["count"])))
    facts += _fields(hardware, but=("vendor", "product", "architecture", "count"))
    return facts


def _software_facts(environment: ExecutionEnvironment) -> Facts:
    software = environment["software"]
    facts = []
    framework = software.get("framework")
    if framework:
        facts.append(("Framework", f"{framework['name']} {framework['version']}"))
    facts += _fields(software, but=("framework", "libraries"))
    for name, version in software.get("libraries", {}).items():
        facts.append((_label(name), version))
    return facts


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
    shared = {}
    for name, size in cases[0].items():
        if all(axes.get(name) == size for axes in cases):
            shared[name] = size
    own_sizes = []
    for axes in cases:
        own_sizes.append(_sizes_in_words((name, size) for name, size in axes.items() if name not in shared))
    return _sizes_in_words(ordered_axes(shared, operation)), own_sizes


def _sizes_in_words(sizes: Iterable[tuple[str, int]]) -> str:
    return " · ".join(f"{name} = {size}" for name, size in sizes)


def correctness_facts(run: BenchmarkRun) -> Facts:
    return list(_fields(run.get("correctness", {})))


def measurement_facts(run: BenchmarkRun, *, is_unconfirmed: bool) -> Facts:
    facts = []
    timing = run.get("timing")
    if timing:
        for statistic, value in timing["latencyNs"].items():
            if isinstance(value, int):
                facts.append(_measured("latency", statistic, value, "ns", timing.get("samples")))
        interval = timing["latencyNs"].get("confidence95")
        if interval:
            facts.append(("Latency · 95% interval", f"{interval[0]:,} to {interval[1]:,} ns"))
    speedup = speedup_in_run(run)
    if speedup:
        facts.append(("Speedup", speedup_in_words(speedup, is_unconfirmed=is_unconfirmed)))
    for given in run.get("measurements", []):
        if speedup and given["metric"] == SPEEDUP_METRIC:
            continue
        samples = given.get("sampleCount")
        facts.append(_measured(given["metric"], given["statistic"], given["value"], given["unit"], samples))
    return facts


def external_id(run: BenchmarkRun) -> str:
    """What the run's source calls it."""
    native = run.get("sourceNative")
    if not native:
        return ""
    given = native.get("externalId", "")
    # SOL-ExecBench's bare numbers are those of its submissions.
    if native["source"] == "sol-execbench" and given.isdigit():
        return f"submission/{given}"
    return given


def native_metrics(run: BenchmarkRun) -> str:
    """The source's own figures, in its own units."""
    if "sourceNative" not in run:
        return ""
    metrics = dict(run["sourceNative"].get("metrics", {}))
    parts = []
    if all(name in metrics for name in _SOL_METRICS):
        score, speedup, faster, cases = [metrics.pop(name) for name in _SOL_METRICS]
        parts = [f"SOL {score:.4f}", f"{speedup:,.2f}× reference", f"{faster:.0f}/{cases:.0f} cases faster"]
    if metrics.pop(EXCESSIVE_SPEEDUP, None):
        parts.append("KernelBench warned that the speed-up is unusually large")
    for name, value in metrics.items():
        parts.append(f"{name.replace('_', ' ')} {_rounded(value)}")
    return " · ".join(parts)


def _rounded(value: float) -> str:
    """A large number in full. Any other to four digits, with an exponent only if it is tiny."""
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    four_digits = Decimal(f"{value:.4g}")
    return f"{four_digits:f}" if abs(value) > 1e-7 else f"{four_digits:g}"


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
    statistic_label = _STATISTICS.get(statistic, statistic.replace("_", " "))
    text = figure(value, unit)
    if samples:
        text += f" · n={samples}"
    return f"{_label(metric)} · {statistic_label}", text


def _fields(fields: Mapping[str, Any], prefix: str = "", *, but: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """A fact for each field of part of a manifest, apart from those in `but`."""
    for name, value in fields.items():
        if name not in but:
            label = f"{prefix} {_label(name).lower()}" if prefix else _label(name)
            yield label, _worded(name, value)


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
