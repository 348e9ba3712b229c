"""KernelBench evaluation runs: `runs/<name>/eval_results.json`, with the generated kernels beside it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NotRequired

from pydantic import BeforeValidator, TypeAdapter
from typing_extensions import TypedDict

from kernelindex_kit.importers.kernelbench_checkout import NO_CHECKOUT, REPOSITORY, Checkout
from kernelindex_kit.importers.kernelbench_timing import Statistics, finite_or_none, stated_statistics, timing_fields
from kernelindex_kit.importers.privacy import log_file
from kernelindex_kit.importers.reading import Options, convert_rows
from kernelindex_kit.importers.results import environment_of, nanoseconds, result_bundle
from kernelindex_kit.importers.timers import KERNELBENCH_TIMERS
from kernelindex_kit.importers.tree import Tree
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.policy.sameness import sameness_key
from kernelindex_kit.policy.sources import KERNELBENCH_EVAL
from kernelindex_kit.records import names
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle, History, source_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.run import BenchmarkRun, Status
from kernelindex_kit.records.manifest import PROTOCOL
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import Number, Size

EXCESSIVE_SPEEDUP = "excessive_speedup"

_KERNEL = re.compile(r"level_([0-9]{1,3})_problem_[0-9]+_sample_[0-9]+_kernel\.py")
_PROBLEM = re.compile(r"([0-9]+)_.*\.py")
_COMPARATOR = "kernelbench_allclose"
_PROTOCOL = PROTOCOL.build(
    names.titled("KernelBench evaluation"),
    {
        "harness": {"name": "KernelBench evaluation scripts", "repository": REPOSITORY},
        "measurement": {"timer": "harness_reported", "primaryStatistic": "mean"},
        "correctness": {"reference": "the problem's Model", "comparator": _COMPARATOR},
        "comparability": {"family": "kernelbench_evaluation"},
    },
)


class _Sample(TypedDict):
    sample_id: NotRequired[Size]
    compiled: bool
    correctness: bool
    metadata: NotRequired[dict[str, Any]]
    runtime: NotRequired[Annotated[Number | None, BeforeValidator(finite_or_none)]]
    runtime_stats: NotRequired[Annotated[Statistics | None, BeforeValidator(stated_statistics)]]


_Samples = Annotated[list[_Sample], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]
_RESULTS = TypeAdapter(dict[Size, _Samples])


def recognises(document: dict[str, Any]) -> bool:
    return all(str(key).isdecimal() for key in document)


def read_evaluation(
    document: Any, path: Path, tree: Tree, checkout: Checkout | None, options: Options, skipped: Counter[str]
) -> Iterator[Bundle]:
    samples = [(number, sample) for number, given in validate(_RESULTS, document).items() for sample in given]
    beside = {file.name: file for file in tree.files_in(path.parent)}
    if not checkout and not any(map(_PROBLEM.fullmatch, beside)):
        raise RecordError(NO_CHECKOUT)
    config = tree.text(beside["generation_config.yaml"]) if "generation_config.yaml" in beside else ""
    stated = {int(kernel[1]) for kernel in map(_KERNEL.fullmatch, beside) if kernel}
    stated |= set(map(int, re.findall(r"^level: *([0-9]{1,3}) *$", config, re.MULTILINE)))
    unplaced = any(sample["correctness"] and not _gpu(sample) for _, sample in samples)
    # The precision in generation_config.yaml is the prompt's. The evaluation takes its own, and records none.
    options.require(gpu=unplaced, level=len(stated) != 1, precision=True, date=True)
    level = stated.pop() if len(stated) == 1 else options.level

    folder = checkout.level_folder(f"level{level}") if checkout else path.parent
    problems = {named[1]: file for file in tree.files_in(folder) if (named := _PROBLEM.fullmatch(file.name))}
    if not problems:
        raise RecordError(f"its KernelBench checkout has no level {level}")
    checkout = checkout or Checkout(tree, path.parent)
    # The folder that an upload was saved in is not the run's name.
    unnamed = tree.untrusted and path.parent in (tree.root, tree.root.parent)
    run_name = f"run-{names.fingerprint(repr(samples)):x}" if unnamed else path.parent.name
    protocol = _PROTOCOL
    if KERNELBENCH_TIMERS.is_open(options.date):
        protocol = KERNELBENCH_TIMERS.protocol(_PROTOCOL, options, f"{run_name} on {options.date}")

    def convert(row: tuple[int, _Sample]) -> Bundle | str:
        number, sample = row
        if str(number) not in problems:
            raise RecordError(f"is not the number of a problem of level {level} in this checkout")
        if not (gpu := _gpu(sample) or options.gpu):
            return "failed sample that names no GPU (--gpu imports it)"
        problem = checkout.problem(problems[str(number)], level)
        sample_id = sample.get("sample_id", 0)
        kernel = f"level_{level}_problem_{number}_sample_{sample_id}_kernel.py"
        text = tree.text(beside[kernel]) if kernel in beside else ""
        code = problem.candidate(text, kernel, label=f"{run_name} sample {sample_id}")
        external_id = f"{run_name}/level{level}/{number}/{sample_id}"
        native: dict[str, Any] = {"source": KERNELBENCH_EVAL, "benchmark": run_name[:200], "externalId": external_id}
        outcome = {"status": _status(sample), "observedAt": options.instant, "sourceNative": native, **_timing(sample)}
        if sample["correctness"] or outcome["status"] == "incorrect_numerical":
            outcome["correctness"] = {"comparator": _COMPARATOR}
        notes = sample.get("metadata", {})
        log = log_file("".join(f"{key}: {value}\n" for key, value in sorted(notes.items())))
        warned = outcome["status"] == "passed" and notes.get(EXCESSIVE_SPEEDUP)
        if warned:
            native["metrics"] = {EXCESSIVE_SPEEDUP: 1}
        files = [*code.files, None if outcome["status"] == "passed" else log]
        workload, environment = problem.workload_in(options.precision), environment_of(hardware_named(gpu))
        bundle = result_bundle(outcome, problem.operation, workload, code.implementation, protocol, environment, files)
        return _superseding_as_suspected(bundle, log) if warned and log else bundle

    return convert_rows(((str(row[0]), row) for row in samples), convert, skipped)


def _superseding_as_suspected(bundle: Bundle, log: File) -> Bundle:
    """A sample whose speed-up drew a warning still passes. It supersedes itself if held as a suspected reward hack."""
    held: BenchmarkRun = {**bundle.run.spec, "status": "suspected_reward_hack", "evidence": {"logs": log.ref}}
    code = source_digest(bundle.implementation.spec) if bundle.implementation else ""
    return replace(bundle, history=History(supersedes=sameness_key(held, code)))


def _gpu(sample: _Sample) -> str:
    times = sample.get("runtime_stats")
    return str((times and times.get("hardware")) or sample.get("metadata", {}).get("hardware") or "")


def _timing(sample: _Sample) -> dict[str, Any]:
    if times := sample.get("runtime_stats"):
        return timing_fields(times)
    if (mean := sample.get("runtime") or 0) > 0:
        return {"timing": {"primaryStatistic": "mean", "latencyNs": {"mean": nanoseconds(mean, "ms")}}}
    return {}


def _status(sample: _Sample) -> Status:
    """`compiled: false` also covers crashes and missing kernels, so the metadata's keys decide."""
    notes = sample.get("metadata", {})
    if sample["compiled"] and sample["correctness"] and "error_during_performance" not in notes:
        return "passed"
    if "compilation_error" in notes:
        return "compile_error"
    errors = " ".join(str(text) for key, text in notes.items() if "error" in key).lower()
    if "timed out" in errors:
        return "timeout"
    if "out of memory" in errors:
        return "resource_exceeded"
    if "kernel not found" in errors:
        return "incomplete_evidence"
    if errors:
        return "runtime_error"
    if not sample["compiled"]:
        return "compile_error"
    return "incorrect_shape" if "shape" in str(notes.get("correctness_issue")) else "incorrect_numerical"
