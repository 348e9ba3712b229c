"""Measuring a claim on this machine."""

import argparse
from collections.abc import Callable
from pathlib import Path

from kernelindex_kit.harness import Limits, Task, measure
from kernelindex_kit.records.job import Claim
from kernelindex_kit.records.measurement import Measurement
from kernelindex_kit.runner.commands.measure import add_machine_options, machine_of


def add_job_options(parser: argparse.ArgumentParser) -> None:
    add_machine_options(parser)
    parser.add_argument(
        "--timeout", type=_amount, default=Limits().seconds, help="seconds for each case (default: %(default)s)"
    )
    parser.add_argument("--memory", type=_amount, help="GiB of host memory for a job (default: 90%% of what is free)")


def measure_claim(
    claim: Claim,
    args: argparse.Namespace,
    *,
    trusted: bool,
    hidden: tuple[Path, ...] = (),
    cancelled: Callable[[], bool] = lambda: False,
) -> Measurement:
    task = Task(
        operation=claim.operation,
        workload=claim.workload,
        implementation=claim.implementation,
        texts={file.digest: file.text for file in claim.files},
        trusted=trusted,
        hidden=hidden,
        machine=machine_of(args),
        limits=Limits(seconds=args.timeout, memory_bytes=args.memory and int(args.memory * 2**30)),
        cancelled=cancelled,
    )
    return measure(task)


def _amount(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise argparse.ArgumentTypeError("must be a number above zero")
    return float(text)
