"""Check a signed result's signature and derive its verdict again. It needs no network, and runs no code."""

import argparse
from pathlib import Path

from kernelindex_kit.policy.verdict import VERSION, judge_result, versions_for
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.job import read_file
from kernelindex_kit.records.signed_result import parse_result
from kernelindex_kit.runner.terminal import say, say_verdict


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a result, as downloaded from a rerun's page")
    parser.add_argument("--public-key", help="the key that must have signed it, as the index lists it")
    parser.add_argument(
        "--rules", type=int, metavar="N", help="the version of the rules (default: that of the runner that signed it)"
    )


def run(args: argparse.Namespace) -> int:
    result = read_file(args.file, parse_result)
    if args.public_key and args.public_key.strip().lower() != result.public_key:
        raise RecordError(f"{args.file}: was signed by another key, {result.public_key}")
    versions = versions_for(result)
    version = versions[0] if args.rules is None else args.rules
    if version not in versions:
        choices = " or ".join(map(str, versions))
        raise RecordError(f"{args.file}: can be judged by version {choices} of the rules, and not by {version}")
    say(f"Good signature by {result.public_key}")
    if not args.public_key:
        say("Anyone can make a key: compare this one with the index's list of runners, or pass --public-key.")
    say(f"Job {result.job}, measured {result.measurement['observedAt']}", f"Claim {result.claim.run.digest}")
    for role, digest in result.claim.attached.items():
        say(f"{role.capitalize()} {digest}, which the index attached: the claim's own manifests name none.")
    say_verdict(result.claim, result.measurement, judge_result(result, version))
    if version < VERSION:
        say(f"That is by version {version} of the rules. For today's verdict, pass --rules {VERSION}.")
    return 0
