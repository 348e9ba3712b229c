"""FlashInfer-Bench and SOL-ExecBench traces, joined to their definitions and solutions where those are at hand."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NotRequired, TypedDict, cast, get_args

from pydantic import TypeAdapter

from kernelindex_kit.importers.dates import instant
from kernelindex_kit.importers.documents import LocatedDocument
from kernelindex_kit.importers.importer import InputFile, SequenceImporter, convert_rows
from kernelindex_kit.importers.name_only import named_implementation, named_operation
from kernelindex_kit.importers.privacy import log_file
from kernelindex_kit.importers.results import UNSPECIFIED, environment_of, measured_figure, result_bundle
from kernelindex_kit.importers.solution import Solution
from kernelindex_kit.importers.timers import FLASHINFER_TIMERS, SOL_TIMERS
from kernelindex_kit.importers.trace_attachments import Attachments
from kernelindex_kit.importers.workload_lines import COMPARATOR, bare_case, case_title, read_workload_line
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.policy.runnable import DESTINATION_PASSING
from kernelindex_kit.policy.sources import FLASHINFER_TRACE, SOL_TRACE
from kernelindex_kit.records import names
from kernelindex_kit.records.bundle import Bundle, History
from kernelindex_kit.records.entries import Record
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.kinds.environment import Software
from kernelindex_kit.records.kinds.implementation import EntryPoint, ImplementationRevision
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import BenchmarkRun, Status
from kernelindex_kit.records.manifest import IMPLEMENTATION, PROTOCOL, RUN, WORKLOAD, Manifest
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import LARGEST, Magnitude, Text200

NO_EVALUATION = "workload with no evaluation, and so no result"

_STATUSES = {status: status for status in get_args(Status)}
_STATUSES |= {"reward_hack": "suspected_reward_hack", "incorrect": "incorrect_numerical"}
_ERRORS = {"max_absolute_error": "maximumAbsoluteError", "max_relative_error": "maximumRelativeError"}
_PROTOCOLS = {
    source: PROTOCOL.build(
        names.titled(f"{tool} trace"),
        {
            "harness": {"name": tool},
            "measurement": {"timer": "harness_reported", "primaryStatistic": UNSPECIFIED},
            "correctness": {"reference": "the definition's reference", "comparator": COMPARATOR},
            "comparability": {"family": names.token(source), "notes": "A trace states no statistic or sample count."},
        },
    )
    for source, tool in {FLASHINFER_TRACE: "FlashInfer-Bench", SOL_TRACE: "SOL-ExecBench"}.items()
}
_TIMERS = {FLASHINFER_TRACE: FLASHINFER_TIMERS, SOL_TRACE: SOL_TIMERS}
# Until its commit 76bb00dd, FlashInfer-Bench took every result as a return value.
_DESTINATIONS_SINCE = datetime.date(2025, 12, 24)


class _Environment(TypedDict, total=False):
    hardware: str | None
    # Its name until mid-2025.
    device: str | None
    libs: dict[str, str | None]


class _Performance(TypedDict):
    latency_ms: Magnitude
    reference_latency_ms: NotRequired[float | None]
    speedup_factor: NotRequired[float | None]


class _Correctness(TypedDict, total=False):
    max_absolute_error: float | None
    max_relative_error: float | None


class _Evaluation(TypedDict):
    status: str
    environment: NotRequired[_Environment]
    timestamp: NotRequired[str]
    log: NotRequired[str | None]
    correctness: NotRequired[_Correctness | None]
    performance: NotRequired[_Performance | None]


class _Trace(TypedDict):
    definition: Text200
    solution: Text200
    workload: dict[str, Any]
    evaluation: _Evaluation


_TRACE = TypeAdapter(_Trace)


def recognises(document: dict[str, Any]) -> bool:
    return {"definition", "workload"} <= document.keys() or {"axes", "inputs"} <= document.keys()


def is_workload(document: Any) -> bool:
    """Its evaluation is absent, null or, in older files, an empty object."""
    return isinstance(document, dict) and recognises(document) and document.get("evaluation") in (None, {})


def count_if_only_workloads(documents: Iterable[LocatedDocument]) -> int:
    """How many documents there are, or zero if any of them is more than a workload."""
    count = 0
    for _, document in documents:
        if not is_workload(document):
            return 0
        count += 1
    return count


def read_traces(documents: Iterable[LocatedDocument], file: InputFile) -> Iterator[Record]:
    attachments = Attachments(file)

    def convert(document: Any) -> Bundle | str:
        if is_workload(document):
            return NO_EVALUATION
        return _bundle(validate(_TRACE, document), file, attachments)

    for bundle in convert_rows(documents, convert, file.skipped):
        yield bundle
        yield from attachments.take()
    attachments.remark()


def _bundle(trace: _Trace, file: InputFile, attachments: Attachments) -> Bundle:
    name = trace["definition"]
    evaluation = trace["evaluation"]
    line = read_workload_line(trace)
    stated_environment = evaluation.get("environment", {})
    gpu = _gpu(stated_environment)
    timestamp = evaluation.get("timestamp")
    file.options.require(gpu=not gpu, date=not timestamp)
    observed_at = instant(timestamp, "evaluation.timestamp") if timestamp else file.options.instant
    day = datetime.datetime.fromisoformat(observed_at).date()
    # Only SOL-ExecBench writes tolerances.
    source = SOL_TRACE if "tolerance" in line else FLASHINFER_TRACE
    protocol = _protocol(source, day, file)

    definition = file.companions.definition(file.path, name)
    if definition:
        operation = definition.operation
        workload = definition.case(line)
    else:
        operation = named_operation("trace", name, tuple(line["axes"]))
        case = bare_case(operation, line, tokens=names.tokens(sorted(line["inputs"])), dtypes={})
        workload = WORKLOAD.build(case_title(name, line), case)

    passes_destinations = source == SOL_TRACE or day >= _DESTINATIONS_SINCE
    solution = file.companions.solution(
        file.path, trace["solution"], name, operation, passes_destinations=passes_destinations
    )
    implementation = solution.implementation if solution else named_implementation(operation, trace["solution"])

    external_id = "/".join([name, trace["solution"], line.get("uuid", ""), observed_at])
    native = {"source": source, "benchmark": name, "externalId": external_id[-500:]}
    outcome = {"observedAt": observed_at, **_outcome(evaluation, native)}
    software = _software(stated_environment.get("libs", {}))
    environment = environment_of(hardware_named(gpu or file.options.gpu), software)
    files = [
        definition.file if definition else None,
        solution.file if solution else None,
        log_file(evaluation.get("log") or ""),
    ]
    bundle = result_bundle(outcome, operation, workload, implementation, protocol, environment, files)
    if definition:
        attachments.add_inputs(workload.digest, definition, line)
    if solution and solution.whole:
        attachments.add_solution(implementation.digest, solution.whole)
    return replace(bundle, history=History(aliases=_aliases(bundle, source, solution)))


def _gpu(environment: _Environment) -> str:
    """Empty where the trace names no card, as with a device such as “cuda:0”."""
    stated = environment.get("hardware") or environment.get("device") or ""
    return re.sub(r"^cuda(:\d+)?$", "", stated).strip()


def _protocol(source: str, day: datetime.date, file: InputFile) -> Manifest[BenchmarkProtocol]:
    timers = _TIMERS[source]
    if not timers.is_ambiguous_on(day):
        return _PROTOCOLS[source]
    return timers.protocol(_PROTOCOLS[source], file.options, batch=f"{file.path.name} on {day}")


def _aliases(bundle: Bundle, source: str, solution: Solution | None) -> tuple[str, ...]:
    """The digest that the run would have with its tool's first timer and default interface, if that is another.

    The trace states neither. With this alias it is one run, whichever timer is named each time that it is imported.
    """
    defaults = {"protocolDigest": _PROTOCOLS[source].digest}
    if solution and not solution.states_interface:
        defaults["implementationDigest"] = _passing_destinations(solution.implementation).digest
    run = bundle.run
    default_spec = cast(BenchmarkRun, {**run.spec, **defaults})
    if default_spec == run.spec:
        return ()
    return (RUN.build(run.metadata, default_spec).digest,)


def _passing_destinations(implementation: Manifest[ImplementationRevision]) -> Manifest[ImplementationRevision]:
    entry: EntryPoint = {**implementation.spec["callable"], "interface": DESTINATION_PASSING}
    return IMPLEMENTATION.build(implementation.metadata, {**implementation.spec, "callable": entry})


def _outcome(evaluation: _Evaluation, native: dict[str, Any]) -> dict[str, Any]:
    status = _STATUSES.get(evaluation["status"].lower())
    if not status:
        raise RecordError(Problem(f"“{evaluation['status'][:50]}” is not a known status", "evaluation.status"))
    outcome: dict[str, Any] = {"status": status, "sourceNative": native}
    if errors := _finite(evaluation.get("correctness") or {}):
        outcome["correctness"] = {"comparator": COMPARATOR}
        for name, error in errors.items():
            outcome["correctness"][_ERRORS[name]] = error
    performance = evaluation.get("performance")
    if performance and performance["latency_ms"]:
        outcome["measurements"] = [measured_figure(performance["latency_ms"], "ms", UNSPECIFIED)]
        native["metrics"] = _finite(performance)
    elif status == "passed":
        raise RecordError(Problem("must be above zero in a trace that passed", "evaluation.performance.latency_ms"))
    return outcome


def _finite(figures: Mapping[str, object]) -> dict[str, float]:
    """A wrong kernel's error is often infinite or NaN, which a manifest cannot hold."""
    return {name: value for name, value in figures.items() if isinstance(value, int | float) and 0 <= value <= LARGEST}


def _software(libs: dict[str, str | None]) -> Software:
    versions = {names.token(name): version for name, version in libs.items() if version}
    software: Software = {}
    if torch := versions.pop("torch", None):
        software["framework"] = {"name": "pytorch", "version": torch}
    if cuda := versions.pop("cuda", None):
        software["cudaToolkit"] = cuda
    if versions:
        software["libraries"] = versions
    return software


IMPORTER = SequenceImporter("traces", recognises, read_traces)
