"""Printing and asking."""

import sys
from typing import TextIO

from kernelindex_kit.policy.evidence import Doubt
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.replay import timing_in_words
from kernelindex_kit.policy.speedup import speedup_of
from kernelindex_kit.policy.speedup_wording import speedup_in_words
from kernelindex_kit.policy.verdict import Judgement, differences
from kernelindex_kit.records.job import Claim
from kernelindex_kit.records.measurement import Measurement


def say(*lines: str, file: TextIO | None = None) -> None:
    """Control characters are spelt out: with them, a stranger's title could hide what is about to be run."""
    for line in "\n".join(lines).split("\n"):
        print("".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in line), file=file, flush=True)


def agrees(question: str) -> bool:
    print(f"{question} [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def say_verdict(claim: Claim, measurement: Measurement, judgement: Judgement) -> None:
    say(f"Verdict: {judgement.outcome.label}. {judgement.reason}")
    if judgement.measured_ns and (timing := timing_in_words(claim, measurement)):
        say(f"Timed with {timing}")
    if judgement.bound_ns:
        say(f"By the judge's clock: no more than {figure(judgement.bound_ns)}")
    if judgement.measured_ns and (speedup := speedup_of(measurement)):
        say(f"Speedup: {speedup_in_words(speedup, is_unconfirmed=judgement.doubt == Doubt.UNCONFIRMED)}")
    for name, claimed, measured in differences(claim.environment.spec, measurement["environment"]):
        say(f"  {name}: {measured} (claim: {claimed})")
