"""What a measurement says of a claim. The index, `reproduce` and `verify` all ask this one function."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from kernelindex_kit.policy.comparison import primary_measurement
from kernelindex_kit.policy.evidence import Outcome, bears_out, refutes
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
# With the device at work for less of the time than this, a miss says more of the host than of the kernel.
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
    time_ns = nanoseconds(primary.value, primary.unit)
    if time_ns is None or time_ns <= 0 or primary.statistic not in STATISTICS:
        return None
    return primary.statistic, time_ns


def why_unmatchable(hardware: Hardware) -> str:
    """A sentence, or "" when a runner could have the claim's hardware."""
    card = card_of(hardware)
    if not card.exact:
        return f"The claim names its hardware only as “{card.name}”, which fits several kinds, so none can be matched."
    if card.vendor != CPU_VENDOR and hardware.get("count", 1) > 1:
        return f"The claim was measured on {hardware['count']} GPUs, and the harness uses one."
    return ""


def judge(claim: Claim, measurement: Measurement) -> Judgement:
    workload = claim.workload.spec
    mismatches = differences_from_claim(
        measurement, claim.operation.spec, workload, claim.implementation.spec, claim.attached.get("reference", "")
    )
    if mismatches:
        reason = " ".join(["Something else ran than was claimed.", *mismatches[:10]])
        return Judgement(Outcome.INCONCLUSIVE, reason, mismatched=True)

    claimed = claimed_time(claim.run.spec)
    if not claimed:
        return Judgement(Outcome.INCONCLUSIVE, "The run claims no time that samples can be compared with.")
    statistic, claimed_ns = claimed
    check = measurement["check"]
    measured_ns = statistic_of(measurement, statistic, workload) if check["outcome"] == "passed" else None

    # Before correctness: a kernel that is wrong on a card it was not written for says nothing of the claim.
    other_hardware = _why_other_hardware(claim.environment.spec["hardware"], measurement["environment"]["hardware"])
    if other_hardware:
        return Judgement(Outcome.OTHER_HARDWARE, f"{other_hardware} {check['reason']}".strip(), measured_ns)
    if check["outcome"] == "failed":
        return Judgement(Outcome.INCORRECT, check["reason"])
    if measured_ns is None:
        return Judgement(Outcome.INCONCLUSIVE, f"The check proved nothing. {check['reason']}".strip())

    outcome, reason = _compare_times(measured_ns, claimed_ns, measurement.get("busyShare", 0))
    reason += _remark_on_older_protocol(claim.run.spec)
    refuting = outcome == Outcome.SLOWER and refutes(measured_ns, claimed_ns)
    return Judgement(outcome, reason, measured_ns, refuting=refuting)


def _compare_times(measured_ns: float, claimed_ns: float, busy_share: float) -> tuple[Outcome, str]:
    gap = (measured_ns - claimed_ns) / claimed_ns
    reason = f"Measured {figure(measured_ns)} against a claim of {figure(claimed_ns)} ({gap:+.1%})."
    if bears_out(measured_ns, claimed_ns):
        return Outcome.REPRODUCED, reason
    if busy_share < LEAST_BUSY_SHARE:
        reason += f" The host set the time: the device was busy for only {int(busy_share * 100)}% of it."
        return Outcome.INCONCLUSIVE, reason
    outcome = Outcome.SLOWER if gap > 0 else Outcome.FASTER
    return outcome, reason


def differences(claimed: Mapping[str, Any], measured: Mapping[str, Any]) -> list[Difference]:
    """Every field in which two environments, or two protocols, differ."""
    claimed_fields = fields_of(claimed)
    measured_fields = fields_of(measured)
    return [
        Difference(name, claimed_fields.get(name, "not stated"), measured_fields.get(name, "not stated"))
        for name in sorted(claimed_fields | measured_fields)
        if claimed_fields.get(name) != measured_fields.get(name)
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


def _why_other_hardware(claimed: Hardware, measured: Hardware) -> str:
    if reason := why_unmatchable(claimed):
        return reason
    claimed_card = card_of(claimed)
    measured_card = card_of(measured)
    if measured_card.slug != claimed_card.slug:
        return f"It ran on {measured_card.name}, and the claim is for {claimed_card.name}."
    return ""


def _remark_on_older_protocol(run: BenchmarkRun) -> str:
    native = run.get("sourceNative")
    if native and native["source"] == KERNELBENCH and native.get("benchmark", "").startswith("H100_PCIe"):
        return " The claim was timed after 3 warm-ups with a warm L2 cache; the rerun flushes it before each call."
    return ""
