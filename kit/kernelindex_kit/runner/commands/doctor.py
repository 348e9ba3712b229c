"""Report this machine's device, software, sandbox and key, and what to fix. It makes the key if there is none."""

import argparse
import json
import shlex
import socket

from kernelindex_kit.harness import Machine, RunnerTrouble, describe_environment, sandbox_problem
from kernelindex_kit.policy.hardware import Card, card_of
from kernelindex_kit.policy.verdict import differences, fields_of
from kernelindex_kit.records.kinds.environment import ExecutionEnvironment
from kernelindex_kit.records.signatures import public_key_of
from kernelindex_kit.runner.commands.measure import add_machine_options, machine_of
from kernelindex_kit.runner.index import Index, IndexTrouble, Refused, add_index_option
from kernelindex_kit.runner.joined import recall
from kernelindex_kit.runner.keys import add_key_option, load_key, make_key
from kernelindex_kit.runner.terminal import say


def configure(parser: argparse.ArgumentParser) -> None:
    add_index_option(parser)
    add_key_option(parser)
    add_machine_options(parser)
    parser.set_defaults(ca_file=None)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(args: argparse.Namespace) -> int:
    """1 when there is something to fix."""
    recall(args)
    if not args.key.exists():
        make_key(args.key)
    key = load_key(args.key)
    problems = []
    facts = {"keyFile": str(args.key), "publicKey": public_key_of(key), "sandbox": "works"}
    if problem := sandbox_problem():
        facts["sandbox"] = "missing"
        problems.append(f"{problem} Untrusted code needs bubblewrap and unprivileged user namespaces.")
    try:
        environment = describe_environment(machine_of(args))
    except RunnerTrouble as trouble:
        problems.append(f"{trouble}. Install PyTorch for it, or choose another with --device.")
    else:
        card = card_of(environment["hardware"])
        facts |= {"device": card.name, "hardware": card.slug, **fields_of(environment["software"])}
        problems += device_problems(machine_of(args), sandboxed=not problem)
        if not args.index:
            facts["register"] = _register_command(facts["publicKey"], card)
        elif problem := registration_problem(Index(args.index, key, args.ca_file), card):
            problems.append(problem)
        else:
            facts["index"] = f"registered with {args.index}"
    if args.json:
        print(json.dumps({**facts, "problems": problems}))
    else:
        say(*(f"{name:<20}{fact}" for name, fact in facts.items()), "")
        for problem in problems:
            say(f"To fix: {problem}")
        if not problems:
            say("Nothing to fix.")
    return int(bool(problems))


def device_problems(machine: Machine, *, sandboxed: bool) -> list[str]:
    environment = describe_environment(machine)
    card = card_of(environment["hardware"])
    problems = _sandbox_differences(machine, environment) if sandboxed else []
    if not card.exact:
        problems.append(f"“{card.name}” fits several kinds of card, so no claim can be matched to this device.")
    return problems


def registration_problem(index: Index, card: Card) -> str:
    remedy = f"On the index, an admin runs: {_register_command(public_key_of(index.key), card)}"
    try:
        hardware = index.post("heartbeat", {})["hardware"]
    except Refused as refusal:
        return f"{refusal} {remedy}"
    except IndexTrouble as trouble:
        return str(trouble)
    return "" if hardware == card.slug else f"This key is registered for “{hardware}”, not {card.slug}. {remedy}"


def _sandbox_differences(machine: Machine, outside: ExecutionEnvironment) -> list[str]:
    try:
        inside = describe_environment(machine, sandboxed=True)
    except RunnerTrouble as trouble:
        return [f"In the sandbox, {trouble}"]
    return [f"In the sandbox, {name} is {new}, not {old}." for name, old, new in differences(outside, inside)]


def _register_command(public_key: str, card: Card) -> str:
    name = shlex.quote(socket.gethostname())
    return f"kernelindex register_runner {name} --operator YOU --hardware {card.slug} --key {public_key}"
