"""Checking each stored verdict against the signed result that it was derived from."""

from collections.abc import Iterator
from typing import NamedTuple

import orjson
from django.core.exceptions import ObjectDoesNotExist

from kernelindex_kit.policy.verdict import VERSION, judge
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.signed_result import RerunResult, parse_result
from reruns.results import measured_bundle
from runs.lookup import find_run
from runs.models import Verdict
from runs.publishing.attached_files import was_attached


class _Check(NamedTuple):
    name: str
    stored: object
    expected: object


def audit_results() -> Iterator[str]:
    """A sentence for each stored signature or verdict that does not hold."""
    verdicts = Verdict.objects.select_related("rerun__result", "rerun__runner", "measurement")
    for verdict in verdicts.order_by("pk").iterator(200):
        for problem in _problems(verdict):
            yield f"The verdict {verdict.pk} on the run {verdict.run_id} {problem}."


def _problems(verdict: Verdict) -> list[str]:
    try:
        result = parse_result(orjson.loads(verdict.rerun.result.text))
    except ObjectDoesNotExist:
        return ["has no signed result"]
    except (RecordError, orjson.JSONDecodeError) as error:
        return [f"has a bad signed result: {error}"]

    for manifest_digest, role, digest in result.claim.attachments:
        if not was_attached(manifest_digest, role, digest):
            return [f"was reached with the {role} {digest}, which was never attached to its run"]

    checks = _checks_of_origin(verdict, result)
    # A verdict that an earlier version of the rules reached stands as it was reached.
    if verdict.version == VERSION:
        checks += _checks_of_judgement(verdict, result)
    return [
        f"stores the {check.name} {check.stored}, not {check.expected}"
        for check in checks
        if check.stored != check.expected
    ]


def _checks_of_origin(verdict: Verdict, result: RerunResult) -> list[_Check]:
    runner = verdict.rerun.runner
    claimed_run = find_run(result.claim.run.digest)
    return [
        _Check("job", str(verdict.rerun.id), result.job),
        _Check("run", verdict.run_id, claimed_run.pk if claimed_run else None),
        _Check("key", verdict.key_id, result.public_key),
        _Check("runner's key", runner.public_key if runner else None, result.public_key),
        _Check("operator", verdict.operator, runner.operator if runner else None),
        _Check("trust", verdict.trusted, runner.trusted if runner else None),
    ]


def _checks_of_judgement(verdict: Verdict, result: RerunResult) -> list[_Check]:
    judgement = judge(result.claim, result.measurement)
    bundle = measured_bundle(result)
    stored_digest = verdict.measurement.digest if verdict.measurement else None
    return [
        _Check("outcome", verdict.outcome, judgement.outcome),
        _Check("measured time", verdict.measured_ns, judgement.measured_ns),
        # Only a contestable verdict can have been overruled.
        _Check("overruling", verdict.overruled, verdict.overruled and judgement.contestable),
        _Check("measurement", stored_digest, bundle.run.digest if bundle else None),
    ]
