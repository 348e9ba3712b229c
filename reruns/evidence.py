"""What a finished rerun's page shows, read from its signed result."""

from typing import Any
from uuid import UUID

import orjson

from accounts.decisions import decisions_on
from accounts.models import Decision
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.policy.verdict import claimed_time, differences
from kernelindex_kit.records.signed_result import parse_result
from reruns.charts import SampleCharts
from reruns.models import Rerun
from runs.charts import interval_bar
from runs.models import Artifact

MOST_CHARTED_CASES = 16


def is_log_taken_down(rerun_id: UUID) -> bool:
    """The signed result holds the log's text, and cannot be shown without it."""
    log = Rerun.objects.filter(pk=rerun_id).values("verdict__measurement__logs_digest")
    return Artifact.objects.filter(pk__in=log, removed_at__isnull=False).exists()


def own_cases_of(rerun: Rerun) -> list[Decision]:
    """What an admin decided about a rerun of a run that they submitted themselves."""
    if not rerun.run.submitter_id:
        return []
    targets = [rerun, rerun.verdict] if rerun.verdict else [rerun]
    return [decision for target in targets for decision in decisions_on(target).filter(own_case=True)]


def evidence_of(rerun: Rerun) -> dict[str, Any]:
    result = parse_result(orjson.loads(rerun.result.text))
    claim, measurement = result.claim, result.measurement
    timed = [case for case in measurement["cases"] if case["samplesNs"]]
    evidence = {
        "measurement": measurement,
        "taken_down": is_log_taken_down(rerun.pk),
        "card": card_of(measurement["environment"]["hardware"]),
        "busy": f"{measurement['busyShare']:.0%}" if "busyShare" in measurement else "",
        "telemetry": sorted(measurement["telemetry"].items()),
        "charts": [SampleCharts(case["id"], case["samplesNs"]) for case in timed[:MOST_CHARTED_CASES]],
        "uncharted": max(len(timed) - MOST_CHARTED_CASES, 0),
        "differences": {
            "environment": differences(claim.environment.spec, measurement["environment"]),
            "protocol": differences(claim.protocol.spec, measurement["protocol"]),
        }.items(),
    }
    measured_ns = rerun.verdict.measured_ns if rerun.verdict else None
    if (claimed := claimed_time(claim.run.spec)) and measured_ns:
        statistic, claimed_ns = claimed
        times = {"Claimed": claimed_ns, "Measured": measured_ns}
        bars = [
            (name, figure(ns), interval_bar(ns, None, None, scale=max(times.values()))) for name, ns in times.items()
        ]
        evidence |= {"statistic": statistic, "bars": bars}
    return evidence
