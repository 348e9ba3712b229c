"""Serve this machine's hardware class for an index. After `join`, it needs no options."""

import argparse
import os

from kernelindex_kit.broker.settings import FILESYSTEM
from kernelindex_kit.harness import RunnerTrouble, describe_environment, sandbox_problem
from kernelindex_kit.policy.hardware import Card, card_of
from kernelindex_kit.runner.commands.doctor import registration_problem
from kernelindex_kit.runner.commands.measure import machine_of
from kernelindex_kit.runner.index import Index, add_index_option, require_private_connection
from kernelindex_kit.runner.joined import recall
from kernelindex_kit.runner.keys import load_key
from kernelindex_kit.runner.serving import add_serving_options, announce, lacks_sandbox, lent_card, serve_by_polling
from kernelindex_kit.runner.terminal import say
from kernelindex_kit.runner.worker import Worker


def configure(parser: argparse.ArgumentParser) -> None:
    add_index_option(parser)
    parser.add_argument(
        "--broker",
        default="",
        help="redis://… or filesystem://FOLDER (default: $REDIS_URL, unless it has joined). Without one, it polls",
    )
    add_serving_options(parser)


def run(args: argparse.Namespace) -> int:
    has_joined = recall(args)
    if not args.index:
        raise RunnerTrouble(
            f"The key at {args.key} has joined no index. Run `kernelindex-runner join LINK` with an invitation, "
            "or name the index in KERNELINDEX_URL or with --index."
        )
    # A lender's own REDIS_URL has nothing to do with the index.
    broker = args.broker or ("" if has_joined else os.environ.get("REDIS_URL", ""))
    if broker and not broker.startswith(("redis://", "rediss://", FILESYSTEM)):
        raise RunnerTrouble("Name the index's broker in REDIS_URL or with --broker: redis://… or filesystem://FOLDER.")
    if not broker:
        require_private_connection(args.index)

    index = Index(args.index, load_key(args.key), args.ca_file)
    card = card_of(describe_environment(machine_of(args))["hardware"])
    if broker:
        _serve_by_listening(index, args, card=card, broker=broker)
    else:
        serve_by_polling(index, args, card=card, lent=lent_card(args), unconfined=lacks_sandbox(args))
    return 0


def _serve_by_listening(index: Index, args: argparse.Namespace, *, card: Card, broker: str) -> None:
    # Celery takes a while to import, and nothing else needs it.
    from kernelindex_kit.runner.listening import listen

    if problem := registration_problem(index, card):
        raise RunnerTrouble(problem)
    if problem := sandbox_problem():
        say(f"This runner will refuse untrusted code: {problem}")
    worker = Worker(index, args, card=lent_card(args), may_unconfine=True)
    announce(index, card)
    listen(worker, broker=broker, hardware=card.slug)
