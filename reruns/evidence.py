"""What a finished rerun's page shows, read from its signed result."""

from dataclasses import dataclass
from uuid import UUID

import orjson
from django.utils.safestring import SafeString

from accounts.decisions import decisions_on
from accounts.models import Decision
from kernelindex_kit.policy.evidence import Doubt
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.policy.replay import timing_in_words
from kernelindex_kit.policy.verdict import Difference, claimed_time, differences, is_taken_on_trust, versions_for
from kernelindex_kit.records.job import Claim
from kernelindex_kit.records.measurement import Measurement
from kernelindex_kit.records.signed_result import RerunResult, parse_result
from reruns.charts import SampleCharts
from reruns.models import Rerun
from runs.charts import interval_bar
from runs.models import Artifact, Verdict

MOST_CHARTED_CASES = 16


@dataclass(frozen=True, slots=True)
class ComparedTime:
    label: str
    # Such as "median".
    statistic: str
    nanoseconds: float
    bar: SafeString


@dataclass(frozen=True, slots=True)
class Evidence:
    measurement: Measurement
    card: str
    # The claimed time and the measured one, or neither.
    times: list[ComparedTime]
    # Its timer and cache, and whether they were the claim's.
    timing: str
    # Its code is a baseline that the index trusts, whose time needs no confirming.
    is_taken_on_trust: bool
    busy_share: str
    telemetry: list[tuple[str, object]]
    charts: list[SampleCharts]
    uncharted_cases: int
    # Between the claim and the rerun, under "environment" and "protocol".
    differences: dict[str, list[Difference]]
    # The files that it used although no manifest names them, by role. They may since have been replaced.
    attached: dict[str, Artifact]
    log_is_taken_down: bool
    verify_command: str


def evidence_of(rerun: Rerun) -> Evidence:
    verdict = rerun.verdict
    assert verdict
    result = parse_result(orjson.loads(rerun.result.text))
    claim = result.claim
    measurement = result.measurement
    timed_cases = [case for case in measurement["cases"] if case["samplesNs"]]
    return Evidence(
        measurement=measurement,
        card=card_of(measurement["environment"]["hardware"]).name,
        times=_compared_times(claim, verdict),
        timing=timing_in_words(claim, measurement) if verdict.measured_ns else "",
        is_taken_on_trust=is_taken_on_trust(result),
        busy_share=f"{measurement['busyShare']:.0%}" if "busyShare" in measurement else "",
        telemetry=sorted(measurement["telemetry"].items()),
        charts=[SampleCharts(case["id"], case["samplesNs"]) for case in timed_cases[:MOST_CHARTED_CASES]],
        uncharted_cases=len(timed_cases[MOST_CHARTED_CASES:]),
        differences={
            "environment": differences(claim.environment.spec, measurement["environment"]),
            "protocol": differences(claim.protocol.spec, measurement["protocol"]),
        },
        attached={role: Artifact.objects.defer("text").get(pk=digest) for role, digest in claim.attached.items()},
        log_is_taken_down=is_log_taken_down(rerun.pk),
        verify_command=_verify_command(result, verdict.version),
    )


def _verify_command(result: RerunResult, version: int) -> str:
    command = f"kernelindex-runner verify {result.job}.result.json --public-key {result.public_key}"
    return command if version == versions_for(result)[0] else f"{command} --rules {version}"


def _compared_times(claim: Claim, verdict: Verdict) -> list[ComparedTime]:
    claimed = claimed_time(claim.run.spec, claim.protocol.spec)
    measured_ns = verdict.measured_ns
    if not (claimed and measured_ns):
        return []
    statistic, claimed_ns = claimed
    scale = max(claimed_ns, measured_ns)
    label = "Unconfirmed" if verdict.doubt == Doubt.UNCONFIRMED else "Measured"
    return [
        ComparedTime("Claimed", statistic, claimed_ns, interval_bar(claimed_ns, None, None, scale=scale)),
        ComparedTime(label, statistic, measured_ns, interval_bar(measured_ns, None, None, scale=scale)),
    ]


def is_log_taken_down(rerun_id: UUID) -> bool:
    """The signed result holds the log's text, so it is withheld along with the log."""
    log = Rerun.objects.filter(pk=rerun_id).values("verdict__measurement__logs_digest")
    return Artifact.objects.filter(pk__in=log, removed_at__isnull=False).exists()


def own_cases_of(rerun: Rerun) -> list[Decision]:
    """What an admin decided about a rerun, or its verdict, of a run that they submitted themselves."""
    if not rerun.run.submitter_id:
        return []
    decisions = list(decisions_on(rerun).filter(own_case=True))
    if rerun.verdict:
        decisions += decisions_on(rerun.verdict).filter(own_case=True)
    return decisions
