"""KernelBench evaluation runs: `runs/<name>/eval_results.json`, with the generated kernels beside it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import BeforeValidator, TypeAdapter

from kernelindex_kit.importers.importer import InputFile, ReportImporter, convert_rows
from kernelindex_kit.importers.kernelbench_checkout import NO_CHECKOUT, REPOSITORY, Checkout
from kernelindex_kit.importers.kernelbench_timing import Statistics, finite_or_none, stated_statistics, timing_fields
from kernelindex_kit.importers.privacy import log_file
from kernelindex_kit.importers.results import environment_of, result_bundle, whole_nanoseconds
from kernelindex_kit.importers.timers import KERNELBENCH_TIMERS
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
_CONFIGURED_LEVEL = re.compile(r"^level: *([0-9]{1,3}) *$", re.MULTILINE)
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


def _as_list(given: object) -> object:
    """A problem has a list of samples, or one sample by itself."""
    return given if isinstance(given, list) else [given]


_Samples = Annotated[list[_Sample], BeforeValidator(_as_list)]
# By the problem's number.
_RESULTS = TypeAdapter(dict[Size, _Samples])


def recognises(document: dict[str, Any]) -> bool:
    return all(str(key).isdecimal() for key in document)


def read_evaluation(document: dict[str, Any], file: InputFile) -> Iterator[Bundle]:
    samples = []
    for number, given in validate(_RESULTS, document).items():
        samples += [(number, sample) for sample in given]
    evaluation = _Evaluation(samples, file)
    rows = [(str(number), (number, sample)) for number, sample in samples]
    return convert_rows(rows, evaluation.convert, file.skipped)


class _Evaluation:
    """What all the samples of one evaluation share: their folder, their level, their problems and their protocol."""

    def __init__(self, samples: list[tuple[int, _Sample]], file: InputFile) -> None:
        self.tree = file.tree
        self.options = file.options
        folder = file.path.parent
        self.files_beside = {path.name: path for path in self.tree.files_in(folder)}
        # Without a checkout, the problems' own files may lie beside the results.
        checkout = file.checkouts.of(file.path)
        if not checkout and not any(_PROBLEM.fullmatch(name) for name in self.files_beside):
            raise RecordError(NO_CHECKOUT)
        self.checkout = checkout or Checkout(self.tree, folder)

        stated_level = self._stated_level()
        names_no_gpu = any(sample["correctness"] and not _gpu(sample) for _, sample in samples)
        # The precision in generation_config.yaml is the prompt's. The evaluation takes its own, and records none.
        self.options.require(gpu=names_no_gpu, level=stated_level is None, precision=True, date=True)
        self.level = self.options.level if stated_level is None else stated_level

        self.problem_files = self._problems_in(checkout.level_folder(f"level{self.level}") if checkout else folder)
        if not self.problem_files:
            raise RecordError(f"its KernelBench checkout has no level {self.level}")

        self.name = folder.name
        # The folder that an upload was saved in is not the evaluation's name.
        if self.tree.untrusted and folder in (self.tree.root, self.tree.root.parent):
            self.name = f"run-{names.fingerprint(repr(samples)):x}"

        self.protocol = _PROTOCOL
        if KERNELBENCH_TIMERS.is_ambiguous_on(self.options.date):
            batch = f"{self.name} on {self.options.date}"
            self.protocol = KERNELBENCH_TIMERS.protocol(_PROTOCOL, self.options, batch)

    def _stated_level(self) -> int | None:
        """The one level that the kernels' file names and the configuration give, if they agree."""
        levels = set()
        for name in self.files_beside:
            if kernel := _KERNEL.fullmatch(name):
                levels.add(int(kernel[1]))
        if config := self.files_beside.get("generation_config.yaml"):
            levels.update(int(level) for level in _CONFIGURED_LEVEL.findall(self.tree.text(config)))
        return levels.pop() if len(levels) == 1 else None

    def _problems_in(self, folder: Path) -> dict[str, Path]:
        """By the number that starts each one's name."""
        problems = {}
        for path in self.tree.files_in(folder):
            if problem := _PROBLEM.fullmatch(path.name):
                problems[problem[1]] = path
        return problems

    def convert(self, row: tuple[int, _Sample]) -> Bundle | str:
        number, sample = row
        if str(number) not in self.problem_files:
            raise RecordError(f"is not the number of a problem of level {self.level} in this checkout")
        gpu = _gpu(sample) or self.options.gpu
        if not gpu:
            return "failed sample that names no GPU (--gpu imports it)"

        problem = self.checkout.problem(self.problem_files[str(number)], self.level)
        sample_id = sample.get("sample_id", 0)
        kernel_name = f"level_{self.level}_problem_{number}_sample_{sample_id}_kernel.py"
        kernel_text = self.tree.text(self.files_beside[kernel_name]) if kernel_name in self.files_beside else ""
        code = problem.candidate(kernel_text, kernel_name, label=f"{self.name} sample {sample_id}")

        outcome = self._outcome(sample, external_id=f"{self.name}/level{self.level}/{number}/{sample_id}")
        log = _log(sample)
        files = code.files if outcome["status"] == "passed" else (*code.files, log)
        workload = problem.workload_in(self.options.precision)
        environment = environment_of(hardware_named(gpu))
        bundle = result_bundle(
            outcome, problem.operation, workload, code.implementation, self.protocol, environment, files
        )
        if log and _passed_with_a_warning(sample):
            return _superseding_as_suspected(bundle, log)
        return bundle

    def _outcome(self, sample: _Sample, *, external_id: str) -> dict[str, Any]:
        native: dict[str, Any] = {"source": KERNELBENCH_EVAL, "benchmark": self.name[:200], "externalId": external_id}
        if _passed_with_a_warning(sample):
            native["metrics"] = {EXCESSIVE_SPEEDUP: 1}
        status = _status(sample)
        outcome = {"status": status, "observedAt": self.options.instant, "sourceNative": native, **_timing(sample)}
        if sample["correctness"] or status == "incorrect_numerical":
            outcome["correctness"] = {"comparator": _COMPARATOR}
        return outcome


def _passed_with_a_warning(sample: _Sample) -> bool:
    """KernelBench warns of a speed-up that is hard to believe, and lets the sample pass."""
    return bool(sample.get("metadata", {}).get(EXCESSIVE_SPEEDUP)) and _status(sample) == "passed"


def _log(sample: _Sample) -> File | None:
    notes = sorted(sample.get("metadata", {}).items())
    return log_file("".join(f"{key}: {value}\n" for key, value in notes))


def _superseding_as_suspected(bundle: Bundle, log: File) -> Bundle:
    """An index may hold the same sample with the status of a suspected reward hack. This run then supersedes that."""
    suspected: BenchmarkRun = {**bundle.run.spec, "status": "suspected_reward_hack", "evidence": {"logs": log.ref}}
    code_digest = source_digest(bundle.implementation.spec) if bundle.implementation else ""
    return replace(bundle, history=History(supersedes=sameness_key(suspected, code_digest)))


def _gpu(sample: _Sample) -> str:
    times = sample.get("runtime_stats")
    if times and times.get("hardware"):
        return times["hardware"]
    return str(sample.get("metadata", {}).get("hardware") or "")


def _timing(sample: _Sample) -> dict[str, Any]:
    if times := sample.get("runtime_stats"):
        return timing_fields(times)
    mean = sample.get("runtime")
    if mean and mean > 0:
        return {"timing": {"primaryStatistic": "mean", "latencyNs": {"mean": whole_nanoseconds(mean, "ms")}}}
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


IMPORTER = ReportImporter("KernelBench evaluation", recognises, read_evaluation)
