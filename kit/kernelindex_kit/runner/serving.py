"""What `join` and `work` share: a serving runner's options, and starting it."""

import argparse
import logging
from pathlib import Path

from kernelindex_kit.harness import RunnerTrouble, describe_environment, sandbox_problem
from kernelindex_kit.harness.machine import gpu_uuid
from kernelindex_kit.harness.nvml import Monitor
from kernelindex_kit.policy.hardware import CPU_VENDOR, Card
from kernelindex_kit.runner.commands.measure import machine_of
from kernelindex_kit.runner.index import Index
from kernelindex_kit.runner.jobs import add_job_options, positive_number
from kernelindex_kit.runner.keys import add_key_option
from kernelindex_kit.runner.lent_card import LentCard
from kernelindex_kit.runner.polling import Poller, stopped_by_signals
from kernelindex_kit.runner.terminal import say
from kernelindex_kit.runner.worker import Worker


def add_serving_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--when-idle",
        action=argparse.BooleanOptionalAction,
        help="take jobs only while no other program uses the GPU, and give one back as soon as a program does",
    )
    parser.add_argument(
        "--idle-seconds",
        type=positive_number,
        default=60,
        help="how long the GPU must have been idle first (default: %(default)s)",
    )
    parser.add_argument(
        "--allow-no-sandbox",
        action=argparse.BooleanOptionalAction,
        help="where bubblewrap does not work, take only code that the index trusts, and run it unconfined",
    )
    parser.add_argument("--ca-file", type=_absolute, help="the authority of an index whose certificate is not public")
    add_key_option(parser)
    add_job_options(parser)


def _absolute(path: str) -> str:
    """It is remembered, and `work` may be started in another folder."""
    return str(Path(path).absolute())


def lent_card(args: argparse.Namespace) -> LentCard | None:
    if not args.when_idle:
        return None
    machine = machine_of(args)
    if describe_environment(machine)["hardware"]["vendor"] == CPU_VENDOR:
        raise RunnerTrouble("--when-idle watches an NVIDIA GPU, but this runner's device is the CPU.")
    return LentCard(Monitor(gpu_uuid(machine)), idle_seconds=args.idle_seconds)


def lacks_sandbox(args: argparse.Namespace) -> bool:
    """Only the machine's owner can let code run unconfined. The index's word that it is trusted is not enough."""
    problem = sandbox_problem()
    if problem and not args.allow_no_sandbox:
        raise RunnerTrouble(
            f"There is no sandbox for other people's code: {problem}\n"
            "Install bubblewrap, and allow unprivileged user namespaces. Or add --allow-no-sandbox, "
            "to take only code that the index trusts and run it with all of your user's rights."
        )
    if problem:
        say(f"This runner will take only trusted code, and run it unconfined: {problem}")
    return bool(problem)


def announce(index: Index, card: Card) -> None:
    say(f"Serving {card.name} for {index.url}. Ctrl-C stops it.")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("kernelindex_kit.runner").setLevel(logging.INFO)


def serve_by_polling(
    index: Index, args: argparse.Namespace, *, card: Card, lent: LentCard | None, unconfined: bool
) -> None:
    worker = Worker(index, args, card=lent, may_unconfine=unconfined)
    with stopped_by_signals(worker):
        announce(index, card)
        Poller(worker, hardware=card.slug, trusted_only=unconfined).poll()
