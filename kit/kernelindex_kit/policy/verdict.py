"""What a measurement says of a claim. The index, `reproduce` and `verify` all ask this one function."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from kernelindex_kit.policy.comparison import primary_measurement
from kernelindex_kit.policy.evidence import Doubt, Outcome, refutes
from kernelindex_kit.policy.figures import nanoseconds
from kernelindex_kit.policy.hardware import CPU_VENDOR, card_of
from kernelindex_kit.policy.mismatches import differences_from_claim
from kernelindex_kit.policy.replay import statistic_behind, why_not_replayed
from kernelindex_kit.policy.statistics import STATISTICS, statistic_of
from kernelindex_kit.policy.task_changes import why_task_may_differ
from kernelindex_kit.policy.time_rules import Timed, rule_by_version_1, rule_by_version_2
from kernelindex_kit.records.bundle import reference_digest, source_digest
from kernelindex_kit.records.digests import canonical_json
from kernelindex_kit.records.job import Claim
from kernelindex_kit.records.kinds.environment import Hardware
from kernelindex_kit.records.kinds.protocol import BenchmarkProtocol
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.measurement import Measurement
from kernelindex_kit.records.signed_result import RerunResult

# Raise it with any change that could give another outcome for the same result, and keep the earlier rules.
VERSION = 2
_TIME_RULES = {1: rule_by_version_1, 2: rule_by_version_2}
_TIMED_METRICS = ("latency", "score")


@dataclass(frozen=True, slots=True)
class Judgement:
    outcome: Outcome
    reason: str
    # The statistic that the run claims, from the raw samples.
    measured_ns: float | None = None
    # By the judge's own clock, the kernel took no longer than this.
    bound_ns: float | None = None
    doubt: Doubt = Doubt.NONE
    # It was timed as the claim was, or the rules do not ask.
    replayed: bool = True
    # Something else ran than the claim's manifests describe.
    mismatched: bool = False
    # It is so much slower that it counts towards refuting the claim.
    refuting: bool = False
    # A stranger's code was that much slower, or may have been, but something excuses it.
    suspect: bool = False

    @property
    def contestable(self) -> bool:
        """It goes before a moderator, who can overrule it."""
        return self.mismatched or self.refuting or self.suspect or self.outcome == Outcome.INCORRECT


class Difference(NamedTuple):
    name: str
    claimed: str
    measured: str


def claimed_time(run: BenchmarkRun, protocol: BenchmarkProtocol) -> tuple[str, float] | None:
    """The statistic and nanoseconds of a passing run, where samples can be compared with them."""
    primary = primary_measurement(run)
    if run["status"] != "passed" or not primary or primary.metric not in _TIMED_METRICS:
        return None
    time_ns = nanoseconds(primary.value, primary.unit)
    statistic = statistic_behind(primary.statistic, run, protocol)
    if time_ns is None or time_ns <= 0 or statistic not in STATISTICS:
        return None
    return statistic, time_ns


def why_unmatchable(hardware: Hardware) -> str:
    """A sentence, or "" when a runner could have the claim's hardware."""
    card = card_of(hardware)
    if not card.exact:
        return f"The claim names its hardware only as “{card.name}”, which fits several kinds, so none can be matched."
    if card.vendor != CPU_VENDOR and hardware.get("count", 1) > 1:
        return f"The claim was measured on {hardware['count']} GPUs, and the harness uses one."
    return ""


def is_baseline(claim: Claim) -> bool:
    """Whether its code is its operation's own reference."""
    return source_digest(claim.implementation.spec) == reference_digest(claim.operation.spec)


def versions_for(result: RerunResult) -> range:
    """The versions of the rules under which an index can have decided it, the earliest first."""
    earliest = 1 if result.trusted is None else 2
    return range(earliest, VERSION + 1)


def is_taken_on_trust(result: RerunResult) -> bool:
    """Whether its time is believed without the judge's clock. An index refuses it if it gave no such trust.

    A runner from before version 2 does not sign whether its job was trusted.
    """
    return result.trusted is not False and is_baseline(result.claim)


def judge_result(result: RerunResult, version: int = VERSION) -> Judgement:
    return judge(result.claim, result.measurement, trusted=is_taken_on_trust(result), version=version)


def judge(claim: Claim, measurement: Measurement, *, trusted: bool = False, version: int = VERSION) -> Judgement:
    """`trusted` is the job's: the index lets the code run unread. Even then, only a baseline's own time is believed."""
    workload = claim.workload.spec
    mismatches = differences_from_claim(
        measurement, claim.operation.spec, workload, claim.implementation.spec, claim.attached.get("reference", "")
    )
    if mismatches:
        reason = " ".join(["Something else ran than was claimed.", *mismatches[:10]])
        return Judgement(Outcome.INCONCLUSIVE, reason, mismatched=True)

    claimed = _claimed_time_under(version, claim)
    if not claimed:
        reason = "The run claims no time that samples can be compared with."
        return Judgement(Outcome.INCONCLUSIVE, reason, doubt=Doubt.UNCONFIRMED)
    statistic, claimed_ns = claimed
    check = measurement["check"]
    measured_ns = statistic_of(measurement, statistic, workload) if check["outcome"] == "passed" else None

    if check["outcome"] == "failed" and (other_task := why_task_may_differ(claim)):
        judgement = Judgement(Outcome.INCONCLUSIVE, f"{other_task} {check['reason']}")
    elif check["outcome"] == "failed":
        judgement = Judgement(Outcome.INCORRECT, check["reason"] + _remark_on_reference(claim))
    elif measured_ns is None:
        judgement = Judgement(Outcome.INCONCLUSIVE, f"The check proved nothing. {check['reason']}".strip())
    else:
        is_strangers = not (trusted and is_baseline(claim))
        judgement = _judge_time(Timed(claim, measurement, statistic, claimed_ns, measured_ns, is_strangers), version)

    # A kernel that is wrong or slow on a card it was not written for says nothing of the claim.
    other_hardware = _why_other_hardware(claim.environment.spec["hardware"], measurement["environment"]["hardware"])
    if other_hardware:
        return _on_other_hardware(judgement, f"{other_hardware} {check['reason']}".strip())
    return judgement


def _remark_on_reference(claim: Claim) -> str:
    if "reference" not in claim.attached:
        return ""
    return " The claim names no reference. The index attached this one, which may have changed since the claim."


def _claimed_time_under(version: int, claim: Claim) -> tuple[str, float] | None:
    """Version 1 took a run's statistic as it was stated."""
    claimed = claimed_time(claim.run.spec, claim.protocol.spec)
    primary = primary_measurement(claim.run.spec)
    if version == 1 and claimed and primary:
        return primary.statistic, claimed[1]
    return claimed


def _judge_time(timed: Timed, version: int) -> Judgement:
    ruling = _TIME_RULES[version](timed)
    doubt = Doubt.HOST_BOUND if ruling.host_bound else Doubt.NONE
    return Judgement(
        ruling.outcome,
        ruling.reason,
        measured_ns=timed.measured_ns,
        bound_ns=timed.bound_ns,
        doubt=Doubt.UNCONFIRMED if ruling.outcome == Outcome.UNCONFIRMED else doubt,
        replayed=version == 1 or not why_not_replayed(timed.claim, timed.measurement),
        refuting=ruling.outcome == Outcome.SLOWER and refutes(timed.measured_ns, timed.claimed_ns),
        suspect=ruling.suspect,
    )


def _on_other_hardware(judgement: Judgement, reason: str) -> Judgement:
    """What was measured is kept. So is a lack of confirmation, which owes nothing to the claim."""
    elsewhere = Judgement(Outcome.OTHER_HARDWARE, reason, judgement.measured_ns, judgement.bound_ns)
    if judgement.doubt == Doubt.UNCONFIRMED:
        return replace(elsewhere, reason=f"{reason} Its time was not confirmed.", doubt=Doubt.UNCONFIRMED)
    return elsewhere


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
