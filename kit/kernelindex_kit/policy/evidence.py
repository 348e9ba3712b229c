"""The evidence level, derived from stored facts. Nothing else can set one."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import IntEnum, StrEnum
from typing import NamedTuple

STALE_AFTER = timedelta(days=180)
# A time within this share of a claim bears it out.
TOLERANCE = 0.10
# A rerun refutes a claim when it takes more than this many times as long, and more than this much longer.
REFUTING_FACTOR = 1.5
REFUTING_GAP_NS = 5000
# On a GPU, a smaller miss than this says nothing.
LEAST_GPU_MISS_NS = 5000


class Level(IntEnum):
    REPORTED = 0
    REPRODUCIBLE = 1
    VERIFIED = 2
    REPLICATED = 3

    @property
    def label(self) -> str:
        return self.name.title()

    @property
    def slug(self) -> str:
        return self.name.lower()


class Outcome(StrEnum):
    REPRODUCED = "reproduced"
    SLOWER = "slower"
    FASTER = "faster"
    INCONCLUSIVE = "inconclusive"
    INCORRECT = "incorrect"
    OTHER_HARDWARE = "other_hardware"
    UNCONFIRMED = "unconfirmed"

    @property
    def label(self) -> str:
        if self is Outcome.UNCONFIRMED:
            return "Correct, time not confirmed"
        return self.replace("_", " ").capitalize()


class Doubt(StrEnum):
    """Why the time that a rerun measured cannot stand as its kernel's."""

    NONE = ""
    UNCONFIRMED = "unconfirmed"
    HOST_BOUND = "host_bound"


# The kernel was right, but its time was not the claimed one.
MISSES = frozenset({Outcome.SLOWER, Outcome.FASTER})
CONCLUSIVE = frozenset({Outcome.REPRODUCED, Outcome.INCORRECT, *MISSES})


class Finding(NamedTuple):
    """A verdict that counts: its runner is trusted and no moderator has overruled it."""

    outcome: str
    operator: str
    measured_ns: float | None = None
    decided_at: datetime | None = None
    # It was timed as its claim was.
    replayed: bool = True


def conclusive(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.outcome in CONCLUSIVE]


def reproductions(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.outcome == Outcome.REPRODUCED]


def last_reproduced(findings: Sequence[Finding]) -> datetime | None:
    times = [finding.decided_at for finding in reproductions(findings) if finding.decided_at]
    return max(times) if times else None


def bears_out(measured: float, claimed: float) -> bool:
    return abs(measured - claimed) / claimed <= TOLERANCE


def refutes(measured_ns: float | None, claimed_ns: float) -> bool:
    """Whether a time is so much slower than a claim that no difference between hosts explains it."""
    if measured_ns is None:
        return False
    return measured_ns > REFUTING_FACTOR * claimed_ns and measured_ns > claimed_ns + REFUTING_GAP_NS


def is_refuted(findings: Sequence[Finding], claimed_ns: float) -> bool:
    """Whether most of the conclusive reruns refute the claim."""
    counted = conclusive(findings)
    refuting = [finding for finding in counted if refutes(finding.measured_ns, claimed_ns)]
    return len(refuting) > len(counted) / 2


def found_incorrect(findings: Sequence[Finding]) -> bool:
    return any(finding.outcome == Outcome.INCORRECT for finding in findings)


def evidence_level(
    *, holds_source: bool, holds_raw: bool, findings: Sequence[Finding], own_measurement: bool, incorrect: bool = False
) -> Level:
    """`own_measurement` says that the run is a trusted runner's own passing measurement, with no doubt on its time.

    `incorrect` says that its kernel was found incorrect, perhaps by the rerun of another run.
    """
    unverified = Level.REPRODUCIBLE if holds_source and holds_raw else Level.REPORTED
    if incorrect or found_incorrect(findings):
        return unverified
    if findings:
        reproduced = reproductions(findings)
        if len(reproduced) > len(conclusive(findings)) / 2:
            operators = {finding.operator for finding in reproduced}
            return Level.REPLICATED if len(operators) > 1 else Level.VERIFIED
    return Level.VERIFIED if own_measurement else unverified


def is_stale(last_seen: datetime, now: datetime) -> bool:
    return now - last_seen > STALE_AFTER
