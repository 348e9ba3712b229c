"""Serve this machine's hardware class for an index."""

import argparse
import logging
import os

from kernelindex_kit.broker.settings import FILESYSTEM
from kernelindex_kit.harness import RunnerTrouble, describe_environment, sandbox_problem
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.runner.commands.doctor import registration_problem
from kernelindex_kit.runner.commands.measure import machine_of
from kernelindex_kit.runner.index import Index, add_index_option
from kernelindex_kit.runner.jobs import add_job_options
from kernelindex_kit.runner.keys import add_key_option, load_key
from kernelindex_kit.runner.terminal import say


def configure(parser: argparse.ArgumentParser) -> None:
    add_index_option(parser, required=True)
    parser.add_argument(
        "--broker",
        default=os.environ.get("REDIS_URL", ""),
        help="redis://… or filesystem://FOLDER (default: $REDIS_URL)",
    )
    add_key_option(parser)
    add_job_options(parser)


def run(args: argparse.Namespace) -> int:
    # Celery takes a while to import, and no other command needs it.
    from kernelindex_kit.runner.worker import Worker

    if not args.broker.startswith(("redis://", "rediss://", FILESYSTEM)):
        raise RunnerTrouble("Name the index's broker in REDIS_URL or with --broker: redis://… or filesystem://FOLDER.")
    index = Index(args.index, load_key(args.key))
    card = card_of(describe_environment(machine_of(args))["hardware"])
    if problem := registration_problem(index, card):
        raise RunnerTrouble(problem)
    if problem := sandbox_problem():
        say(f"This runner will refuse untrusted code: {problem}")
    say(f"Serving {card.name} for {args.index}. Ctrl-C stops it.")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("kernelindex_kit.runner").setLevel(logging.INFO)
    Worker(index, args).serve(card.slug)
    return 0
