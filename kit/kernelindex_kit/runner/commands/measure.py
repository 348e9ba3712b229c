"""Check and time a kernel on this machine, and write a bundle."""

import argparse
import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

from kernelindex_kit.harness import Limits, Machine, RunnerTrouble, measure
from kernelindex_kit.harness.subjects import Subject, definition_subject, module_subject
from kernelindex_kit.importers.measurement import bundle_of
from kernelindex_kit.policy.comparison import primary_measurement
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.manifest import IMPLEMENTATION
from kernelindex_kit.records.measurement import MOST_SAMPLES, Case, Measurement

_LOG_LINES = 15


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("problem", type=Path, help="a KernelBench problem (.py) or a definition (.json)")
    code = parser.add_mutually_exclusive_group()
    code.add_argument(
        "--candidate", type=Path, help="a file with a ModelNew (.py), or the definition's solution (.json)"
    )
    code.add_argument("--compile", action="store_true", help="measure the problem's Model under torch.compile")
    parser.add_argument("--out", type=Path, required=True, help="where to write the bundle")
    parser.add_argument("--author", help="who wrote the kernel, for its page and its citation")
    parser.add_argument("--workloads", type=Path, help="a definition's cases (default: workload.jsonl beside it)")
    parser.add_argument("--case", type=_count, help="measure only this line of the workloads, counting from 1")
    parser.add_argument("--samples", type=_count, default=100, help="timed calls for each case (default: %(default)s)")
    parser.add_argument(
        "--timeout", type=_count, default=Limits().seconds, help="seconds for each case (default: %(default)s)"
    )
    parser.add_argument("--no-sandbox", action="store_true", help="run the code outside bubblewrap")
    add_machine_options(parser)


def add_machine_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=_device, default="auto", help="cpu, cuda or cuda:N (default: CUDA if present)")
    parser.add_argument("--threads", type=_count, help="PyTorch's CPU threads (default: all)")


def machine_of(args: argparse.Namespace) -> Machine:
    return Machine(args.device, args.threads)


def run(args: argparse.Namespace) -> int:
    """0 when the kernel passed, 1 when it did not, and 2 when nothing was measured."""
    try:
        if args.out.is_dir() or not os.access(args.out.parent, os.W_OK):
            raise RecordError(f"{args.out}: cannot be written")
        options = {"machine": machine_of(args), "samples": args.samples, "limits": Limits(seconds=args.timeout)}
        measurement = measure(_subject(args).task(trusted=True, sandbox=not args.no_sandbox, **options))
        if measurement["status"] == "invalid_reference":
            raise RecordError(f"{args.problem}: {measurement['check']['reason']}")
        subject = _subject(args, next(iter(measurement["cases"]), None))
        bundle = bundle_of(measurement, subject.operation, subject.workload, subject.implementation, subject.files)
    except (RecordError, RunnerTrouble) as error:
        print(error, file=sys.stderr)
        return 2
    args.out.write_text(json.dumps(bundle.document, indent=2) + "\n")
    print(*_summary(bundle, measurement), f"Wrote {args.out}", sep="\n")
    return int(measurement["status"] != "passed")


def _subject(args: argparse.Namespace, seen: Case | None = None) -> Subject:
    subject = _read_subject(args, seen)
    if not args.author:
        return subject
    code = subject.implementation
    credited = IMPLEMENTATION.build({**code.metadata, "authors": [{"name": args.author}]}, code.spec)
    return replace(subject, implementation=credited)


def _read_subject(args: argparse.Namespace, seen: Case | None) -> Subject:
    if args.problem.suffix.lower() != ".json":
        if args.workloads or args.case:
            raise RecordError("--workloads and --case go with a definition; a KernelBench problem has its own sizes.")
        return module_subject(args.problem, args.candidate, compiled=args.compile, seen=seen)
    if not args.candidate:
        raise RecordError("A definition needs --candidate, its solution's JSON file.")
    workloads = args.workloads or args.problem.with_name("workload.jsonl")
    return definition_subject(args.problem, args.candidate, workloads, case=args.case)


def _summary(bundle: Bundle, measurement: Measurement) -> list[str]:
    check = measurement["check"]
    lines = [bundle.run.title, f"{measurement['status']}: {check['reason'] or 'correct in every checked call'}"]
    if primary := primary_measurement(bundle.run.spec):
        busy = f"device busy {measurement.get('busyShare', 0):.0%}"
        lines.append(f"{primary.statistic} {primary.value / 1e6:.4g} ms over {primary.samples} calls, {busy}")
    elif check["outcome"] == "unproven":
        lines += measurement["log"].splitlines()[-_LOG_LINES:]
    return lines if measurement["sandboxed"] else [*lines, "Measured without a sandbox."]


def _count(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= MOST_SAMPLES:
        raise argparse.ArgumentTypeError(f"must be a whole number from 1 to {MOST_SAMPLES}")
    return int(text)


def _device(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]+)?", text):
        raise argparse.ArgumentTypeError("must be cpu, cuda or cuda:N")
    return text
