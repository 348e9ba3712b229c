"""Measure a published run on this machine, print the verdict, and offer to post it as an attestation."""

import argparse
import getpass
import os
import re
from typing import Any

from kernelindex_kit.harness import RunnerTrouble, measure, sandbox_problem
from kernelindex_kit.policy.evidence import CONCLUSIVE, Outcome
from kernelindex_kit.policy.hardware import CPU_VENDOR, card_of
from kernelindex_kit.policy.verdict import Judgement, judge
from kernelindex_kit.records.job import Claim, parse_claim
from kernelindex_kit.records.measurement import MOST_SAMPLES, Measurement
from kernelindex_kit.runner.index import IndexTrouble, call
from kernelindex_kit.runner.jobs import add_job_options, task_of
from kernelindex_kit.runner.terminal import agrees, say, say_verdict

_RUN_URL = re.compile(r"(https?://[^/\s]+)/runs/([^/?#\s]+)/?([?#].*)?")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="RUN_URL", help="the address of a run's page")
    parser.add_argument("--show-code", action="store_true", help="print the code before asking")
    parser.add_argument("--yes", action="store_true", help="run the code without asking")
    parser.add_argument("--post", action="store_true", help="post the attestation without asking")
    parser.add_argument("--allow-no-sandbox", action="store_true", help="run it even where no sandbox can be made")
    add_job_options(parser)
    parser.epilog = (
        "Posting needs an API token with the scope “attest”. It is read from KERNELINDEX_TOKEN, or asked for."
    )


def run(args: argparse.Namespace) -> int:
    """0 when the claim was reproduced, and 1 for any other verdict or when the user declines."""
    address = _RUN_URL.fullmatch(args.url.strip())
    if not address:
        raise IndexTrouble(f"{args.url} is not the address of a run, such as https://example.org/runs/<id>.")
    api = f"{address[1]}/api/v1/runs/{address[2]}"
    reply = call("GET", f"{api}/claim")
    claim = parse_claim(reply.get("claim"))
    _say_origin(claim, reply, show_code=args.show_code)
    # The index's word is not enough to run a stranger's code on this machine unconfined.
    problem = sandbox_problem()
    if problem and not args.allow_no_sandbox:
        raise RunnerTrouble(f"{problem} Fix that, or read the code and pass --allow-no-sandbox.")
    if not (args.yes or agrees(f"Run this code here, {'WITHOUT a' if problem else 'in the'} sandbox?")):
        return 1
    hardware = claim.environment.spec["hardware"]
    if hardware["vendor"] == CPU_VENDOR and args.device == "auto":
        args.device = "cpu"
        args.threads = args.threads or min(hardware.get("count", 1), os.cpu_count() or 1)
    measurement = measure(task_of(claim, args, trusted=args.allow_no_sandbox))
    judgement = judge(claim, measurement, trusted=reply.get("trusted") is True)
    say_verdict(claim, measurement, judgement)
    question = "Post it, with its samples and environment, as a public attestation? It changes no evidence level."
    if args.post or agrees(question):
        token = os.environ.get("KERNELINDEX_TOKEN") or getpass.getpass(f"API token (from {address[1]}/account): ")
        headers = {"Authorization": f"Bearer {token.strip()}".encode()}
        posted = call("POST", f"{api}/attestations", json=attestation_of(measurement, judgement), headers=headers)
        say(f"Posted: {posted['url']}")
    return int(judgement.outcome != Outcome.REPRODUCED)


def attestation_of(measurement: Measurement, judgement: Judgement) -> dict[str, Any]:
    kind = "could_not_reproduce" if judgement.outcome in CONCLUSIVE else "environment_note"
    attestation: dict[str, Any] = {
        "type": "reproduced" if judgement.outcome == Outcome.REPRODUCED else kind,
        "body": f"kernelindex-runner reproduce: {judgement.outcome.label.lower()}. {judgement.reason}"[:2000],
        "gpu": card_of(measurement["environment"]["hardware"]).name,
        "environment": measurement["environment"],
    }
    if judgement.measured_ns:
        samples = [sample for case in measurement["cases"] for sample in case["samplesNs"]]
        attestation |= {"measuredNs": round(judgement.measured_ns), "samplesNs": samples[:MOST_SAMPLES]}
    return attestation


def _say_origin(claim: Claim, reply: dict[str, Any], *, show_code: bool) -> None:
    trust = "trusts" if reply.get("trusted") else "does NOT vouch for"
    say(claim.run.title, f"Source: {reply.get('source')}. The index {trust} its code.")
    for origin in claim.implementation.metadata.get("sourceRefs", []):
        say(f"  origin: {origin['url']}")
    for file in claim.files:
        say(f"  {file.role}: {file.file_name}, {file.size:,} bytes, {file.digest}")
        if file.provenance:
            say(*(f"    {line}" for line in file.provenance.values() if line))
    if show_code:
        for text in dict.fromkeys(file.text for file in claim.files):
            say("", text.replace("\r\n", "\n"))
