"""What a measurement says of a claim. The index, `reproduce` and `verify` all ask this one function."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from kernelindex_kit.policy.comparison import primary_measurement
from kernelindex_kit.policy.evidence import TOLERANCE, Outcome, refutes
from kernelindex_kit.policy.figures import figure, nanoseconds
from kernelindex_kit.policy.hardware import CPU_VENDOR, card_of
from kernelindex_kit.policy.mismatches import differences_from_claim
from kernelindex_kit.policy.sources import KERNELBENCH
from kernelindex_kit.policy.statistics import STATISTICS, statistic_of
from kernelindex_kit.records.digests import canonical_json
from kernelindex_kit.records.job import Claim
from kernelindex_kit.records.kinds.environment import Hardware
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.measurement import Measurement

# Raise it with any change that could give another outcome for the same result.
VERSION = 1
LEAST_BUSY_SHARE = 0.8
_TIMED_METRICS = ("latency", "score")


@dataclass(frozen=True, slots=True)
class Judgement:
    outcome: Outcome
    reason: str
    # The statistic that the run claims, from the raw samples.
    measured_ns: float | None = None
    # Something else ran than the claim's manifests describe.
    mismatched: bool = False
    # It is so much slower that it counts towards refuting the claim.
    refuting: bool = False

    @property
    def contestable(self) -> bool:
        """It goes before a moderator, who can overrule it."""
        return self.mismatched or self.refuting or self.outcome == Outcome.INCORRECT


class Difference(NamedTuple):
    name: str
    claimed: str
    measured: str


def claimed_time(run: BenchmarkRun) -> tuple[str, float] | None:
    """The statistic and nanoseconds of a passing run, where samples can be compared with them."""
    primary = primary_measurement(run)
    if run["status"] != "passed" or not primary or primary.metric not in _TIMED_METRICS:
        return None
    time = nanoseconds(primary.value, primary.unit)
    return (primary.statistic, time) if time and time > 0 and primary.statistic in STATISTICS else None


def why_unmatchable(hardware: Hardware) -> str:
    card = card_of(hardware)
    if not card.exact:
        return f"The claim names its hardware only as “{card.name}”, which fits several kinds, so none can be matched."
    if card.vendor != CPU_VENDOR and hardware.get("count", 1) > 1:
        return f"The claim was measured on {hardware['count']} GPUs, and the harness uses one."
    return ""


def judge(claim: Claim, measurement: Measurement) -> Judgement:
    workload, check = claim.workload.spec, measurement["check"]
    if others := differences_from_claim(measurement, claim.operation.spec, workload, claim.implementation.spec):
        reason = " ".join(["Something else ran than was claimed.", *others[:10]])
        return Judgement(Outcome.INCONCLUSIVE, reason, mismatched=True)
    if not (claimed := claimed_time(claim.run.spec)):
        return Judgement(Outcome.INCONCLUSIVE, "The run claims no time that samples can be compared with.")
    statistic, claimed_ns = claimed
    measured_ns = statistic_of(measurement, statistic, workload) if check["outcome"] == "passed" else None

    # Before correctness: a kernel that is wrong on a card it was not written for says nothing of the claim.
    if elsewhere := _other_hardware(claim.environment.spec["hardware"], measurement["environment"]["hardware"]):
        return Judgement(Outcome.OTHER_HARDWARE, f"{elsewhere} {check['reason']}".strip(), measured_ns)
    if check["outcome"] == "failed":
        return Judgement(Outcome.INCORRECT, check["reason"])
    if measured_ns is None:
        return Judgement(Outcome.INCONCLUSIVE, f"The check proved nothing. {check['reason']}".strip())

    gap = (measured_ns - claimed_ns) / claimed_ns
    reason = f"Measured {figure(measured_ns)} against a claim of {figure(claimed_ns)} ({gap:+.1%})."
    if abs(gap) <= TOLERANCE:
        outcome = Outcome.REPRODUCED
    elif (busy := measurement.get("busyShare", 0)) < LEAST_BUSY_SHARE:
        outcome = Outcome.INCONCLUSIVE
        reason += f" The host set the time: the device was busy for only {int(busy * 100)}% of it."
    else:
        outcome = Outcome.SLOWER if gap > 0 else Outcome.FASTER
    refuting = outcome == Outcome.SLOWER and refutes(measured_ns, claimed_ns)
    return Judgement(outcome, reason + _older_protocol(claim.run.spec), measured_ns, refuting=refuting)


def differences(claimed: Mapping[str, Any], measured: Mapping[str, Any]) -> list[Difference]:
    """Every field in which two environments, or two protocols, differ."""
    old, new = fields_of(claimed), fields_of(measured)
    return [
        Difference(name, old.get(name, "not stated"), new.get(name, "not stated"))
        for name in sorted(old | new)
        if old.get(name) != new.get(name)
    ]


def fields_of(values: Mapping[str, Any], path: str = "") -> dict[str, str]:
    """A nested object as dotted names and text."""
    fields: dict[str, str] = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            fields |= fields_of(value, f"{path}{name}.")
        else:
            fields[path + name] = value if isinstance(value, str) else canonical_json(value)
    return fields


def _other_hardware(claimed: Hardware, measured: Hardware) -> str:
    card, claimed_card = card_of(measured), card_of(claimed)
    elsewhere = f"It ran on {card.name}, and the claim is for {claimed_card.name}."
    return why_unmatchable(claimed) or (elsewhere if card.slug != claimed_card.slug else "")


def _older_protocol(run: BenchmarkRun) -> str:
    native = run.get("sourceNative")
    if native and native["source"] == KERNELBENCH and native.get("benchmark", "").startswith("H100_PCIe"):
        return " The claim was timed after 3 warm-ups with a warm L2 cache; the rerun flushes it before each call."
    return ""
