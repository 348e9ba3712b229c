"""KernelBench's timings of its own problems: `results/timing/<host>/baseline_time_<mode>.json`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field, TypeAdapter

from kernelindex_kit.importers.importer import InputFile, convert_rows
from kernelindex_kit.importers.kernelbench_checkout import REPOSITORY, Checkout
from kernelindex_kit.importers.kernelbench_problem import COMPILED
from kernelindex_kit.importers.kernelbench_timing import FullStatistics, stated_statistics, timing_fields
from kernelindex_kit.importers.reading import MissingOptions, Options
from kernelindex_kit.importers.results import result_bundle
from kernelindex_kit.importers.timers import KERNELBENCH_TIMERS
from kernelindex_kit.policy.hardware import card_named, hardware_named
from kernelindex_kit.policy.runnable import EAGER
from kernelindex_kit.policy.sources import KERNELBENCH, KERNELBENCH_LOCAL
from kernelindex_kit.records import names
from kernelindex_kit.records.bundle import Bundle, History
from kernelindex_kit.records.digests import json_digest
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.manifest import ENVIRONMENT, PROTOCOL, Manifest
from kernelindex_kit.records.validation import validate

FORMAT = "KernelBench baselines"
OPERATORS_ONLY = "holds KernelBench baseline timings, which only the index's operators can ingest, with their checkout"
OUTDATED = "The problem's code changed after this timing was recorded, so the time may not be that of the source shown."
_COPIED = (
    "a copy of KernelBench's own timings, without the history that shows which are outdated "
    "(“kernelindex sync kernelbench” brings them)"
)
_UNSTATED = "timed by scripts that record neither precision nor timer (--precision and --timer import it)"

# These words are hashed into runs that are already cited.
_NOTES = (
    "Mean of 100 timed forward passes (CUDA events, warm-up excluded) of the reference module on fixed inputs; "
    "the 95% interval is the mean's, from the reported standard deviation. The upstream JSON records no torch or "
    "CUDA version. Comparable only within one problem and one timing host."
)
_CITED_HOSTS = {"H100_Modal": "Modal", "H100_PCIe_LambdaLabs": "Lambda Labs"}
# The timing files that those runs came from, by the digest of their figures, with the commit that added each.
_CITED_FILES = {
    "sha256:41800ef7c619e1a6ce055c18d89fc7760ff3eb3da82f93b16109afd9d19796a0": "1f8d20fa0635",
    "sha256:9179761fec6265737ac75fd072a76a4f6ba11b120c3116a1319c70b4bae357e8": "1f8d20fa0635",
    "sha256:813addda30280196e3f584f80686f01b68018298ba65635a0c3318ff45dcaed0": "129232ea3c4c",
    "sha256:0ca9692715a57fb509bbf9763ebf3932056db7d48b8ff083945d38e1f1f36bc3": "129232ea3c4c",
}
_FILE_NAME = re.compile(
    r"baseline_time(_torch)?(?P<compiled>_compile(_inductor|_mode)?"
    r"(_default|_(?P<mode>cudagraphs|reduce-overhead|max-autotune(-no-cudagraphs)?))?)?(?P<rest>[^.]*)",
    re.IGNORECASE,
)


_Level = Annotated[str, Field(pattern=r"^level\w+$")]
_Timing = Annotated[FullStatistics | None, BeforeValidator(stated_statistics)]
# By level, and then by the problem's file name.
_TIMINGS = TypeAdapter(dict[_Level, dict[str, _Timing]])


def recognises(document: dict[str, Any]) -> bool:
    return all(re.fullmatch(r"level(\d+|_\w+)", str(key)) and isinstance(document[key], dict) for key in document)


def read_baselines(documents: dict[Path, Any], checkout: Checkout, file: InputFile) -> Iterator[Bundle]:
    """All the timing files of one checkout. `file` is that checkout's folder, unless only one file was named."""
    for path, document in documents.items():
        try:
            yield from _TimingFile(path, document, checkout, file.options).bundles(file.skipped)
        except MissingOptions:
            raise
        except RecordError as error:
            name = "" if path == file.path else f"{path.parent.name}/{path.name}"
            raise error.under(name) from None


class _Row(NamedTuple):
    level: str
    file_name: str
    times: FullStatistics | None


class _TimingFile:
    """One file of timings, with what its path and the checkout's history say of it."""

    def __init__(self, path: Path, document: Any, checkout: Checkout, options: Options) -> None:
        self.path = path
        self.checkout = checkout
        self.options = options
        self.levels = validate(_TIMINGS, document)
        self.host, self.mode, self.interface = _host_and_mode(path)
        self.commit = checkout.last_commit(path)
        # Empty unless these figures are those of one of the files whose runs are already cited.
        self.cited_commit = _CITED_FILES.get(json_digest(self.levels), "")

    def bundles(self, skipped: Counter[str]) -> Iterator[Bundle]:
        rows = list(self._rows())
        timings = [row.times for _, row in rows if row.times]
        if reason := self._why_skipped():
            skipped[reason] += len(timings)
            return iter(())
        names_no_gpu = not all(times.get("hardware") for times in timings)
        self.options.require(date=not self.commit, gpu=names_no_gpu, precision=self._is_precision_ambiguous)
        convert = partial(self._convert, self._observed_at(), self._outdated_problems(), self._protocol())
        return convert_rows(rows, convert, skipped)

    def _rows(self) -> Iterator[tuple[str, _Row]]:
        for level, problems in self.levels.items():
            for file_name, times in problems.items():
                yield f"{level}.{file_name}", _Row(level, file_name, times)

    def _why_skipped(self) -> str:
        if self.cited_commit and not (self.commit and self.checkout.clone.descends_from(self.cited_commit)):
            return _COPIED
        lacks_precision = self._is_precision_ambiguous and not self.options.precision
        lacks_timer = self._is_timer_ambiguous and not self.options.timer
        # This is not an error, since a sync has nobody to ask and must still bring KernelBench's other files.
        if self._is_published and (lacks_precision or lacks_timer):
            return _UNSTATED
        return ""

    @cached_property
    def _is_published(self) -> bool:
        """Whether these are KernelBench's own timings, and not someone's local ones."""
        return bool(self.commit) and self.checkout.is_published(self.commit)

    @cached_property
    def _is_precision_ambiguous(self) -> bool:
        if not self.commit:
            return True
        return not self.cited_commit and self.checkout.could_cast(self.commit)

    @cached_property
    def _is_timer_ambiguous(self) -> bool:
        if not self.commit:
            return KERNELBENCH_TIMERS.is_ambiguous_on(self.options.date)
        return not self.cited_commit and self.checkout.had_several_timers(self.commit)

    @cached_property
    def _problem_files(self) -> set[Path]:
        files: set[Path] = set()
        for level in self.levels:
            files.update(self.checkout.tree.files_in(self.checkout.level_folder(level)))
        return files

    def _observed_at(self) -> str:
        if not self.commit:
            return self.options.instant
        return self.checkout.clone.commit_time("HEAD" if self._is_published else self.commit)

    def _outdated_problems(self) -> set[Path]:
        return self.checkout.changed_since(self.commit) if self.commit else set()

    def _protocol(self) -> Manifest[BenchmarkProtocol]:
        protocol = _protocol_of(self.host if self._is_published else f"{self.host} (local)")
        if not self._is_timer_ambiguous:
            return protocol
        batch = f"{self.host} at {self.commit or self.options.date}"
        return KERNELBENCH_TIMERS.protocol(protocol, self.options, batch)

    def _convert(
        self, observed_at: str, outdated: set[Path], protocol: Manifest[BenchmarkProtocol], row: _Row
    ) -> Bundle | str:
        problem_path = self.checkout.level_folder(row.level) / Path(row.file_name).name
        if not row.times:
            return "null entry"
        if problem_path not in self._problem_files:
            return "the checkout has no problem of that name"
        if self._is_published and not self.checkout.clone.is_committed(problem_path):
            return "the problem's file has uncommitted changes"
        try:
            problem = self.checkout.problem(problem_path, _level_number(row.level))
        except RecordError:
            return "the problem's inputs cannot be read from its code"

        code = problem.baseline(self.interface)
        outcome = {
            "status": "passed",
            "observedAt": observed_at,
            "sourceNative": self._source_native(f"{row.level}/{problem_path.name}", row.times),
            **timing_fields(row.times),
        }
        problem_name = problem.operation.metadata["name"].removeprefix("kernelbench-")
        metadata = names.titled(
            f"{code.implementation.title} · {_CITED_HOSTS.get(self.host, self.host)}",
            f"kernelbench-{self.host}-{self.mode}-{problem_name}",
        )
        environment = _environment(self.host, row.times.get("hardware") or self.options.gpu)
        workload = problem.workload_in(self.options.precision if self._is_precision_ambiguous else "")
        bundle = result_bundle(
            outcome, problem.operation, workload, code.implementation, protocol, environment, code.files, metadata
        )
        caveat = OUTDATED if problem_path in outdated else ""
        return replace(bundle, history=History(caveat=caveat))

    def _source_native(self, problem: str, times: FullStatistics) -> dict[str, Any]:
        return {
            "source": KERNELBENCH if self._is_published else KERNELBENCH_LOCAL,
            "benchmark": f"{self.path.parent.name}/{self.path.name}"[-200:],
            "externalId": f"{self.host}/{self.mode}/{problem}",
            "metrics": {
                "mean_ms": times["mean"],
                "std_ms": times["std"],
                "min_ms": times["min"],
                "max_ms": times["max"],
            },
        }


def _level_number(level: str) -> int | None:
    """`level2` gives 2. A level with a name, such as `level_extra`, has none."""
    number = level.removeprefix("level")
    return int(number) if number.isdecimal() else None


def _host_and_mode(path: Path) -> tuple[str, str, str]:
    """The host, the mode as external ids spell it, and the mode as an interface. Only the path says them."""
    named = _FILE_NAME.match(path.name)
    if not named:
        raise RecordError(
            "must keep the name that KernelBench gave it, such as baseline_time_torch.json: "
            "nothing else says whether it timed eager mode or torch.compile"
        )
    host = path.parent.name + named["rest"]
    mode = (named["mode"] or "").lower()
    if not named["compiled"]:
        return host, "torch", EAGER
    interface = "torch_compile_cudagraphs" if mode == "cudagraphs" else names.token(f"{COMPILED}_{mode}")
    return host, names.slug(interface), interface


def _protocol_of(host: str) -> Manifest[BenchmarkProtocol]:
    # Two hosts with the same card have the same environment, so the protocol keeps their runs apart.
    notes = _NOTES if host in _CITED_HOSTS else f"{_NOTES} Host: {host}."
    return PROTOCOL.build(
        {"name": "kernelbench-timing-v1", "title": "KernelBench baseline timing"},
        {
            "harness": {"name": "KernelBench timing scripts", "repository": REPOSITORY},
            "measurement": {"timer": "cuda_events", "primaryStatistic": "mean"},
            "comparability": {"family": "kernelbench_baseline_timing", "notes": notes},
        },
    )


def _environment(host: str, gpu: str) -> Manifest[ExecutionEnvironment]:
    title = f"KernelBench host · {card_named(gpu).name.removeprefix('NVIDIA ')} ({_CITED_HOSTS.get(host, host)})"
    metadata = names.titled(title, f"kernelbench-{host}")
    return ENVIRONMENT.build(metadata, {"hardware": hardware_named(gpu), "software": {}})
