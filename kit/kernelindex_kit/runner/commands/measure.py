"""Check and time a kernel, or a folder of them, on this machine, and write a bundle for each."""

import argparse
import os
import re
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelindex_kit.harness import Batch, Limits, Machine, RunnerTrouble
from kernelindex_kit.importers.gpumode_task import TASK_FILE
from kernelindex_kit.importers.reading import PRECISIONS
from kernelindex_kit.policy.comparison import primary_measurement
from kernelindex_kit.policy.confirmation import is_time_confirmed
from kernelindex_kit.policy.figures import figure, significant
from kernelindex_kit.policy.speedup import speedup_in_run, speedup_of
from kernelindex_kit.policy.speedup_wording import speedup_in_words
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.files import write_whole
from kernelindex_kit.records.measurement import MOST_SAMPLES, Measurement
from kernelindex_kit.runner.bundle_files import bundle_text, bundle_that_answers
from kernelindex_kit.runner.kernel_files import KernelFiles
from kernelindex_kit.runner.kernel_folder import Found, KernelFolder
from kernelindex_kit.runner.terminal import say

_PASSED, _DID_NOT_PASS, _NOT_MEASURED = 0, 1, 2
_LOG_LINES = 15
_UNCONFINED = "Measured without a sandbox."


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "problem", type=Path, help="a KernelBench problem (.py), a definition (.json), a GPU MODE task, or a folder"
    )
    code = parser.add_mutually_exclusive_group()
    code.add_argument(
        "--candidate", type=Path, help="a file with a ModelNew or a custom_kernel (.py), or a solution (.json)"
    )
    code.add_argument("--compile", action="store_true", help="measure the problem's Model under torch.compile")
    parser.add_argument(
        "--precision", choices=PRECISIONS, default="fp32", help="cast a problem to 16 bits, as KernelBench does"
    )
    parser.add_argument("--out", type=Path, required=True, help="where to write the bundle, or a folder's bundles")
    parser.add_argument("--problems", type=Path, help="a KernelBench checkout, for a folder of generated kernels")
    parser.add_argument("--author", help="who wrote the kernel, for its page and its citation")
    parser.add_argument("--workloads", type=Path, help="a definition's cases (default: workload.jsonl beside it)")
    parser.add_argument("--case", type=_count, help="measure only this workload line or benchmark, counting from 1")
    parser.add_argument("--tests", action="store_true", help="measure a GPU MODE task at the sizes of its tests")
    parser.add_argument("--recorded", type=Path, help="the folder from which the paths of safetensors inputs start")
    parser.add_argument("--samples", type=_count, default=100, help="timed calls for each case (default: %(default)s)")
    parser.add_argument(
        "--timeout", type=_count, default=Limits().seconds, help="seconds for each case (default: %(default)s)"
    )
    parser.add_argument("--no-sandbox", action="store_true", help="run the code outside bubblewrap")
    add_machine_options(parser)


def add_machine_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=_device, default="auto", help="cpu, cuda or cuda:N (default: CUDA if present)")
    parser.add_argument("--threads", type=_count, help="PyTorch's CPU threads (default: all cores but one)")


def machine_of(args: argparse.Namespace) -> Machine:
    return Machine(args.device, args.threads)


def run(args: argparse.Namespace) -> int:
    """0 when every kernel passed, 1 when one did not, and 2 when one could not be measured."""
    # With a submission, a task's folder stands for its task. Without one, it is a folder like any other.
    if args.candidate and (args.problem / TASK_FILE).is_file():
        args.problem /= TASK_FILE
    try:
        return _measure_folder(args) if args.problem.is_dir() else _measure_file(args)
    except (RecordError, RunnerTrouble) as error:
        say(str(error), file=sys.stderr)
        return _NOT_MEASURED


def _measure_file(args: argparse.Namespace) -> int:
    if args.problems:
        raise RecordError("--problems goes with a folder. For one kernel, name its problem and --candidate.")
    if args.out.is_dir() or not os.access(args.out.parent, os.W_OK):
        raise RecordError(f"{args.out}: cannot be written")
    files = KernelFiles(
        args.problem,
        args.candidate,
        args.workloads,
        args.case,
        args.compile,
        args.author,
        args.precision,
        args.tests,
        recorded_in=args.recorded,
    )
    bundle, measurement = files.measure(_task_options(args))
    args.out.write_text(bundle_text(bundle))
    say(*_summary(bundle, measurement), f"Wrote {args.out}")
    return _status_of(bundle)


def _measure_folder(args: argparse.Namespace) -> int:
    if args.candidate or args.workloads or args.case:
        raise RecordError("--candidate, --workloads and --case go with one problem, not with a folder.")
    contents = KernelFolder(args.problem, args.problems).contents()
    if not contents:
        raise RecordError(f"{args.problem}: holds no KernelBench problem, ModelNew, solution or GPU MODE task")
    args.out.mkdir(parents=True, exist_ok=True)
    statuses: Counter[int] = Counter()
    with closing(Batch()) as batch:
        for place, found in enumerate(contents, 1):
            try:
                bundle, how = _measure_or_keep(found, args, batch)
            except (RecordError, RunnerTrouble) as error:
                statuses[_NOT_MEASURED] += 1
                how = f"not measured. {error}"
            else:
                statuses[_status_of(bundle)] += 1
            say(f"[{place}/{len(contents)}] {found.name}: {how}")
    totals = f"{statuses[_PASSED]} passed, {statuses[_DID_NOT_PASS]} did not, {statuses[_NOT_MEASURED]} not measured"
    say(f"In all: {totals}. The bundles are in {args.out}")
    return max(statuses)


def _measure_or_keep(found: Found, args: argparse.Namespace, batch: Batch) -> tuple[Bundle, str]:
    """The bundle, and what to say of it."""
    if isinstance(found.files, RecordError):
        raise found.files
    # --compile is for the problems' own models, which are nobody's work in particular.
    is_kernel = found.files.candidate is not None
    files = replace(found.files, author=args.author) if is_kernel else replace(found.files, compiled=args.compile)
    files = replace(files, precision=args.precision, tests=args.tests and files.is_task, recorded_in=args.recorded)
    mode = ".compile" if files.compiled else ".tests" if files.tests else ""
    precision = "" if args.precision == "fp32" else f".{args.precision}"
    out = args.out / f"{found.name}{mode}{precision}.bundle.json"
    options = _task_options(args)
    if kept := bundle_that_answers(files.subject().task(**options), out):
        return kept, f"{_in_brief(kept)} (measured before)"
    bundle, measurement = files.measure(options, batch)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_whole(out, bundle_text(bundle))
    how = f"{_in_brief(bundle)}. {measurement['check']['reason']}".strip()
    return bundle, how if measurement["sandboxed"] else f"{how} {_UNCONFINED}"


def _task_options(args: argparse.Namespace) -> dict[str, Any]:
    return {
        "machine": machine_of(args),
        "samples": args.samples,
        "limits": Limits(seconds=args.timeout),
        "trusted": True,
        "sandbox": not args.no_sandbox,
    }


def _status_of(bundle: Bundle) -> int:
    return _PASSED if bundle.run.spec["status"] == "passed" else _DID_NOT_PASS


def _in_brief(bundle: Bundle) -> str:
    status = bundle.run.spec["status"]
    primary = primary_measurement(bundle.run.spec)
    if not primary or status != "passed":
        return status
    brief = f"{status}, {figure(primary.value)}"
    speedup = speedup_in_run(bundle.run.spec)
    return f"{brief}, {significant(speedup.value)}× the reference" if speedup else brief


def _summary(bundle: Bundle, measurement: Measurement) -> list[str]:
    check = measurement["check"]
    lines = [bundle.run.title, f"{measurement['status']}: {check['reason'] or 'correct in every checked call'}"]
    if primary := primary_measurement(bundle.run.spec):
        busy = f"device busy {measurement.get('busyShare', 0):.0%}"
        lines.append(f"{primary.statistic} {primary.value / 1e6:.4g} ms over {primary.samples} calls, {busy}")
        lines.append(_confirmation_in_words(measurement))
        if speedup := speedup_of(measurement):
            lines.append(f"speedup {speedup_in_words(speedup, is_unconfirmed=False)}")
    elif check["outcome"] == "unproven":
        lines += measurement["log"].splitlines()[-_LOG_LINES:]
    return lines if measurement["sandboxed"] else [*lines, _UNCONFINED]


def _confirmation_in_words(measurement: Measurement) -> str:
    cases = measurement["cases"]
    bound = f": it took no more than {figure(cases[0]['judgeBoundNs'])}" if len(cases) == 1 else ""
    if is_time_confirmed(measurement):
        return f"confirmed by the judge's clock{bound}"
    return f"not confirmed by the judge's clock, which needs a longer call or a quieter machine{bound}"


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= MOST_SAMPLES:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to {MOST_SAMPLES}")
    return int(text)


def _device(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", text):
        raise argparse.ArgumentTypeError("must be cpu, cuda or cuda:N")
    return text
