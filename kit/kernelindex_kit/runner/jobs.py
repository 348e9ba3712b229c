"""A claim as a task for this machine's harness."""

import argparse
from collections.abc import Callable
from pathlib import Path

from kernelindex_kit.harness import Limits, Task
from kernelindex_kit.policy.replay import replay_of
from kernelindex_kit.records.job import Claim
from kernelindex_kit.runner.commands.measure import add_machine_options, machine_of


def add_job_options(parser: argparse.ArgumentParser) -> None:
    add_machine_options(parser)
    parser.add_argument(
        "--timeout", type=positive_number, default=Limits().seconds, help="seconds for each case (default: %(default)s)"
    )
    parser.add_argument(
        "--memory", type=positive_number, help="GiB of host memory for a job (default: 90%% of what is free)"
    )


def task_of(
    claim: Claim,
    args: argparse.Namespace,
    *,
    trusted: bool,
    sandbox: bool = True,
    hidden: tuple[Path, ...] = (),
    cancelled: Callable[[], bool] = lambda: False,
) -> Task:
    memory_bytes = int(args.memory * 2**30) if args.memory else None
    timing = replay_of(claim).timing
    return Task(
        operation=claim.operation,
        workload=claim.workload,
        implementation=claim.implementation,
        texts={file.digest: file.text for file in claim.files},
        attached=claim.attached,
        trusted=trusted,
        sandbox=sandbox,
        hidden=hidden,
        machine=machine_of(args),
        limits=Limits(seconds=args.timeout, memory_bytes=memory_bytes),
        cache=timing.cache,
        timer=timing.timer,
        cancelled=cancelled,
    )


def positive_number(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not float(text):
        raise argparse.ArgumentTypeError("must be a number above zero")
    return float(text)
