"""Lend this machine to an index: check it, enrol it with an invitation's link, and start to take jobs."""

import argparse
import re
import shlex
import time
from typing import Any
from urllib.parse import urlsplit

from kernelindex_kit.harness import RunnerTrouble, describe_environment
from kernelindex_kit.policy.hardware import CPU_VENDOR, Card, card_of
from kernelindex_kit.records.enrolment import SECRET
from kernelindex_kit.runner.commands.doctor import device_problems
from kernelindex_kit.runner.commands.measure import machine_of
from kernelindex_kit.runner.index import Index, IndexTrouble, Refused, require_private_connection
from kernelindex_kit.runner.joined import joined_file, load_joined, remember
from kernelindex_kit.runner.keys import load_key, make_key, usual_key_file
from kernelindex_kit.runner.serving import add_serving_options, lacks_sandbox, lent_card, serve_by_polling
from kernelindex_kit.runner.terminal import say

ENROLMENT_ATTEMPTS = 5
SECONDS_BETWEEN_ATTEMPTS = 2


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("link", help="the invitation, in quotes")
    parser.add_argument("--name", default="", help="this runner's public name (default: its hardware and its key)")
    parser.add_argument("--enrol-only", action="store_true", help="take no jobs yet, as when `work` is to be a service")
    add_serving_options(parser)


def run(args: argparse.Namespace) -> int:
    args.index, secret = _read_link(args.link)
    earlier = load_joined(args.key)
    if earlier and earlier["index"] != args.index:
        raise RunnerTrouble(f"The key at {args.key} serves {earlier['index']}. Name a new file with --key.")
    if not args.key.exists():
        make_key(args.key)
    index = Index(args.index, load_key(args.key), args.ca_file)
    operator = index.post("invitation", {"secret": secret})["operator"]

    say(f"The invitation is for {operator}. Checking this machine.")
    try:
        unconfined = lacks_sandbox(args)
        card = _checked_card(args, sandboxed=not unconfined)
        lent = lent_card(args)
    except RunnerTrouble as trouble:
        raise RunnerTrouble(f"{trouble}\nThe link still works.") from None

    # Before the index is asked, so that `work` can go on even if this process never hears the answer.
    remember(args)
    try:
        runner = _enrol(index, {"secret": secret, "name": args.name, "hardware": card.slug})
    except Refused:
        if not earlier:
            joined_file(args.key).unlink()
        raise
    say(
        f"Joined as {runner['name']}, operated by {runner['operator']}. Your credit is at {runner['operatorUrl']}",
        f"From now on, this starts it: {_work_command(args)}",
    )
    if not args.enrol_only:
        serve_by_polling(index, args, card=card, lent=lent, unconfined=unconfined)
    return 0


def _read_link(link: str) -> tuple[str, str]:
    """The index's address, and the secret. No message repeats the link, since output is often logged."""
    try:
        parts = urlsplit(link.strip())
    except ValueError:
        parts = urlsplit("")
    if not (parts.netloc and parts.path.startswith("/join/")):
        raise RunnerTrouble("This is not an invitation's link, which looks like https://index.example.org/join/…#…")
    if not re.fullmatch(SECRET, parts.fragment):
        raise RunnerTrouble("The secret after the link's “#” is missing or cut short. Copy the whole link, in quotes.")
    address = f"{parts.scheme}://{parts.netloc}"
    require_private_connection(address)
    return address, parts.fragment


def _checked_card(args: argparse.Namespace, *, sandboxed: bool) -> Card:
    machine = machine_of(args)
    environment = describe_environment(machine)
    if args.device == "auto" and environment["hardware"]["vendor"] == CPU_VENDOR:
        # The hardware class is fixed by joining, so a broken driver must not enrol a GPU host as a CPU.
        raise RunnerTrouble("PyTorch finds no GPU here. To lend the CPU, add --device cpu.")
    if problems := device_problems(machine, sandboxed=sandboxed):
        raise RunnerTrouble("\n".join(problems))
    return card_of(environment["hardware"])


def _enrol(index: Index, enrolment: dict[str, str]) -> Any:
    """The index gives one key the same answer however often it asks."""
    for attempts_left in reversed(range(ENROLMENT_ATTEMPTS)):
        try:
            return index.post("enrolment", enrolment)
        except Refused:
            raise
        except IndexTrouble as trouble:
            say(str(trouble))
            if attempts_left:
                time.sleep(SECONDS_BETWEEN_ATTEMPTS)
    raise IndexTrouble("The index did not answer. Run the same command again: the link still works for this machine.")


def _work_command(args: argparse.Namespace) -> str:
    if args.key == usual_key_file():
        return "kernelindex-runner work"
    return f"kernelindex-runner work --key {shlex.quote(str(args.key.absolute()))}"
