"""Checking each stored verdict against the signed result that it was derived from."""

from collections.abc import Iterator
from math import isclose
from typing import NamedTuple

import orjson
from django.core.exceptions import ObjectDoesNotExist

from kernelindex_kit.policy.verdict import judge_result, versions_for
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.signed_result import RerunResult, parse_result
from reruns.results import judged_columns, measured_bundle
from runs.lookup import find_run
from runs.models import Verdict
from runs.publishing.attached_files import was_attached

_COLUMN_NAMES = {
    "outcome": "outcome",
    "measured_ns": "measured time",
    "bound_ns": "judge's bound",
    "speedup": "speedup",
    "speedup_low": "least speedup",
    "speedup_high": "greatest speedup",
    "doubt": "doubt",
    "replayed": "replay of the protocol",
}


class _Check(NamedTuple):
    name: str
    stored: object
    expected: object

    @property
    def holds(self) -> bool:
        # A logarithm's last digit can differ between the machine that stored it and this one.
        if isinstance(self.stored, float) and isinstance(self.expected, float):
            return isclose(self.stored, self.expected)
        return self.stored == self.expected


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

    if verdict.version not in versions_for(result):
        return [f"stores the version {verdict.version}, which cannot have decided its signed result"]
    checks = _checks_of_origin(verdict, result) + _checks_of_judgement(verdict, result)
    return [f"stores the {check.name} {check.stored}, not {check.expected}" for check in checks if not check.holds]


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
    """A verdict is held to the version of the rules that it was decided under."""
    judgement = judge_result(result, verdict.version)
    columns = judged_columns(result, judgement)
    bundle = measured_bundle(result)
    stored_digest = verdict.measurement.digest if verdict.measurement else None
    return [
        *(_Check(_COLUMN_NAMES[column], getattr(verdict, column), value) for column, value in columns.items()),
        # Only a contestable verdict can have been overruled.
        _Check("overruling", verdict.overruled, verdict.overruled and judgement.contestable),
        _Check("measurement", stored_digest, bundle.run.digest if bundle else None),
    ]
