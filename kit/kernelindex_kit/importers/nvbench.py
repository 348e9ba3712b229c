"""NVBench's JSON, in the layout of 2021 (objects keyed by title) and the one since (lists of tagged entries)."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import AliasChoices, BeforeValidator, Field, TypeAdapter

from kernelindex_kit.importers.importer import InputFile, ReportImporter, convert_rows
from kernelindex_kit.importers.name_only import named_case, named_implementation, named_operation
from kernelindex_kit.importers.reading import Options
from kernelindex_kit.importers.results import (
    confidence95,
    environment_of,
    measured_figure,
    result_bundle,
    whole_nanoseconds,
)
from kernelindex_kit.importers.table import is_number, setting
from kernelindex_kit.policy.hardware import UNNAMED_CPU, hardware_named
from kernelindex_kit.policy.sources import NVBENCH
from kernelindex_kit.records import names
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.environment import Hardware
from kernelindex_kit.records.manifest import PROTOCOL
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import Size, Text200

SKIPPED_STATE = "state that NVBench skipped"

# The older layout's titles, as the newer one's tags.
_TAGS = {
    "Average GPU Time (Cold)": "nv/cold/time/gpu/mean",
    "GPU Relative Standard Deviation (Cold)": "nv/cold/time/gpu/stdev/relative",
    "Number of Samples (Cold)": "nv/cold/sample_size",
    "Average CPU Time (Cold)": "nv/cold/time/cpu/mean",
    "Average GPU Time (Batch)": "nv/batch/time/gpu/mean",
    "Number of Samples (Batch)": "nv/batch/sample_size",
    "Element Throughput": "nv/cold/bw/item_rate",
    "Average Global Memory Throughput": "nv/cold/bw/global/bytes_per_second",
}
# The kinds of measurement, each with its clock. A state's result is the first kind that it has.
_CLOCKS = {"cold": "gpu", "batch": "gpu", "cpu_only": "cpu"}
# A timing's statistics, each with the end of its tag.
_STATISTICS = {"mean": "mean", "median": "median", "minimum": "min", "maximum": "max"}
# The figures that are kept beside the result, each with its metric and its unit.
_OTHER_FIGURES = {
    "nv/cold/time/cpu/mean": ("host_latency", "s"),
    "nv/batch/time/gpu/mean": ("batch_latency", "s"),
    "nv/cold/bw/item_rate": ("throughput", "items/s"),
    "nv/cold/bw/global/bytes_per_second": ("bandwidth", "bytes/s"),
}
_PROTOCOLS = {
    kind: PROTOCOL.build(
        names.titled(f"NVBench {kind} measurement"),
        {
            "harness": {"name": "NVBench", "repository": "https://github.com/NVIDIA/nvbench"},
            "measurement": {"timer": "cuda_events" if clock == "gpu" else "host_clock", "primaryStatistic": "mean"},
            "comparability": {"family": f"nvbench_{kind}", "notes": "The file records no check of correctness."},
        },
    )
    for kind, clock in _CLOCKS.items()
}


def _as_list(given: Any) -> Any:
    """The older layout keys by name what the newer one lists, and both write null for nothing."""
    if isinstance(given, dict):
        return [{**entry, "name": name} if isinstance(entry, dict) else entry for name, entry in given.items()]
    return given or []


_LISTED = BeforeValidator(_as_list)


class _Value(TypedDict):
    name: NotRequired[str]
    type: str
    value: str | float


class _Summary(TypedDict):
    tag: Annotated[str, Field(validation_alias=AliasChoices("tag", "name"))]
    data: NotRequired[Annotated[list[_Value], _LISTED]]
    value: NotRequired[_Value]


class _State(TypedDict):
    name: str
    device: NotRequired[int | None]
    axis_values: NotRequired[Annotated[list[_Value], _LISTED]]
    summaries: NotRequired[Annotated[list[_Summary], _LISTED]]
    is_skipped: NotRequired[bool]


class _Benchmark(TypedDict):
    name: Text200
    states: NotRequired[Annotated[list[_State], _LISTED]]


class _Device(TypedDict):
    id: int
    name: str
    sm_version: NotRequired[Size]


class _Meta(TypedDict):
    argv: NotRequired[list[str] | None]


class _Report(TypedDict):
    meta: NotRequired[_Meta]
    devices: Annotated[list[_Device], _LISTED]
    benchmarks: Annotated[list[_Benchmark], _LISTED]


_REPORT = TypeAdapter(_Report)


def recognises(document: dict[str, Any]) -> bool:
    return {"devices", "benchmarks"} <= document.keys()


def read_nvbench(document: dict[str, Any], file: InputFile) -> Iterator[Bundle]:
    report = validate(_REPORT, document)
    file.options.require(date=True)
    devices: dict[int | None, Hardware] = {device["id"]: _hardware(device) for device in report["devices"]}
    program = _program(report)

    def convert(row: tuple[str, _State]) -> Bundle | str:
        benchmark, state = row
        if state.get("is_skipped"):
            return SKIPPED_STATE
        device = devices.get(state.get("device"))
        return state_bundle(benchmark, _settings(state), _figures(state), device, file.options, program)

    return convert_rows(_states(report), convert, file.skipped)


def _program(report: _Report) -> str:
    """It tells apart the many benchmarks that are called “base”. The rest of the command line is not kept."""
    arguments = report.get("meta", {}).get("argv")
    if not arguments:
        return ""
    return re.split(r"[/\\]", arguments[0])[-1]


def _states(report: _Report) -> Iterator[tuple[str, tuple[str, _State]]]:
    """Each state with its benchmark's name, after the path that errors give for it."""
    for benchmark in report["benchmarks"]:
        for state in benchmark.get("states", []):
            yield f"{benchmark['name']}[{state['name']}]", (benchmark["name"], state)


def _settings(state: _State) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for axis in state.get("axis_values", []):
        value = axis["value"]
        settings[axis.get("name", "")] = value if axis["type"] == "string" else setting(str(value))
    return settings


def _kind_of(figures: dict[str, float]) -> str | None:
    for kind, clock in _CLOCKS.items():
        if figures.get(f"nv/{kind}/time/{clock}/mean"):
            return kind
    return None


def state_bundle(
    name: str,
    settings: dict[str, Any],
    figures: dict[str, float],
    device: Hardware | None,
    options: Options,
    program: str = "",
) -> Bundle | str:
    """One state of the benchmark `name`. Its `figures` go by NVBench's tags."""
    kind = _kind_of(figures)
    if not kind:
        return "state with no time"
    hardware = UNNAMED_CPU if kind == "cpu_only" else device
    if not hardware:
        raise RecordError(Problem("must name one of the file's devices", "device"))
    outcome = {
        "status": "passed",
        "observedAt": options.instant,
        "sourceNative": {"source": NVBENCH, "benchmark": name},
        "timing": _timing(figures, kind),
        "measurements": [
            measured_figure(figures[tag], unit, "mean") | {"metric": metric}
            for tag, (metric, unit) in _OTHER_FIGURES.items()
            if tag in figures
        ],
    }
    operation = named_operation("NVBench", f"{program}: {name}" if program else name)
    workload = named_case(operation, settings)
    implementation = named_implementation(operation, operation.title)
    return result_bundle(outcome, operation, workload, implementation, _PROTOCOLS[kind], environment_of(hardware))


def _hardware(device: _Device) -> Hardware:
    hardware = hardware_named(device["name"])
    if hardware["architecture"] == "unknown" and device.get("sm_version"):
        hardware["architecture"] = f"sm_{device['sm_version'] // 10}"
    return hardware


def _figures(state: _State) -> dict[str, float]:
    """By tag. Numbers are written as text, and noise that could not be estimated as “inf”."""
    figures = {}
    for summary in state.get("summaries", []):
        tag = _TAGS.get(summary["tag"], summary["tag"])
        values = [summary["value"]] if "value" in summary else summary.get("data", [])
        for value in values:
            if value.get("name", "value") != "value":
                continue
            text = str(value["value"])
            if is_number(text) and "," not in text and float(text) >= 0:
                figures[tag] = float(text)
            elif re.fullmatch(r"nv/\w+/time/\w+/mean", tag):
                raise RecordError(Problem(f"must be a number of seconds, not “{text[:50]}”", summary["tag"]))
    return figures


def _timing(figures: dict[str, float], kind: str) -> dict[str, Any]:
    prefix = f"nv/{kind}/time/{_CLOCKS[kind]}"
    latency: dict[str, Any] = {}
    for statistic, suffix in _STATISTICS.items():
        tag = f"{prefix}/{suffix}"
        if tag in figures:
            latency[statistic] = whole_nanoseconds(figures[tag], "s")
    timing: dict[str, Any] = {"primaryStatistic": "mean", "latencyNs": latency}

    samples = int(figures.get(f"nv/{kind}/sample_size", 0))
    relative_deviation = figures.get(f"{prefix}/stdev/relative")
    if samples:
        timing["samples"] = samples
    if samples and relative_deviation:
        mean = latency["mean"]
        latency["confidence95"] = confidence95(mean, relative_deviation * mean, samples, latency.get("minimum", 0))
    return timing


IMPORTER = ReportImporter("NVBench JSON", recognises, read_nvbench)
