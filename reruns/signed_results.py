"""Stored signed results: as rows for an export, from the rows of another index, and under audit."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, NotRequired

import orjson
from django.core.exceptions import ObjectDoesNotExist
from pydantic import TypeAdapter, with_config
from typing_extensions import TypedDict

from accounts.decisions import decisions_on
from kernelindex_kit.policy.verdict import VERSION, judge
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.signed_result import RerunResult, parse_result
from kernelindex_kit.records.validation import STRICT, validate
from kernelindex_kit.records.values import Instant, Text100
from reruns.models import Rerun, Runner, SignedResult, State
from reruns.results import decide, own_bundle
from reruns.runners import set_revocation
from runs.lookup import find_run, run_or_404
from runs.models import Verdict
from runs.publishing.lock import catalog_lock
from runs.publishing.standings import refresh_groups


class RunnerRow(TypedDict):
    name: Text100
    operator: Text100
    revokedAt: NotRequired[Instant]


@with_config(STRICT)
class ResultRow(TypedDict):
    """The runner's public key is `signed.publicKey`. Nothing outside `signed` can make a verdict count."""

    signed: Any
    runner: RunnerRow
    overruled: bool


_ROW = TypeAdapter(ResultRow)


def result_rows() -> Iterator[ResultRow]:
    runner = ("rerun__runner__name", "rerun__runner__operator", "rerun__runner__revoked_at")
    stored = SignedResult.objects.order_by("pk").values_list("text", "rerun__verdict__overruled", *runner)
    for text, overruled, name, operator, revoked_at in stored.iterator(200):
        row: ResultRow = {
            "signed": orjson.loads(text),
            "runner": {"name": name, "operator": operator},
            "overruled": overruled,
        }
        if revoked_at:
            row["runner"]["revokedAt"] = revoked_at.isoformat().replace("+00:00", "Z")
        yield row


def check_result_row(*, row: Any, is_coming: Callable[[str], bool] = lambda digest: False) -> RerunResult:
    """Raises the `RecordError` that importing it would. `is_coming` says which runs will be published by then."""
    result = parse_result(validate(_ROW, row)["signed"])

    def require_run(relation: str, digest: str) -> None:
        if not (is_coming(digest) or find_run(digest)):
            raise RecordError(Problem(f"{relation} the run {digest}, which the index lacks", "signed"))

    require_run("is for", result.claim.run.digest)
    if Rerun.objects.filter(pk=result.job).exists():
        if not SignedResult.objects.filter(rerun__pk=result.job, text=result.text).exists():
            raise another_history(result)
    elif bundle := own_bundle(result):
        require_run("measured", bundle.run.digest)
    return result


def another_history(result: RerunResult) -> RecordError:
    return RecordError(Problem(f"is for the job {result.job}, which has another history here", "signed"))


def import_result_row(*, row: Any) -> bool:
    """Whether it was new. Its claim and its own run must be published already, or `RecordError` is raised.

    The verdict is derived again, and counts only while the key is registered here. An import never lifts a
    revocation or an overruling, repeats one that a moderator here has reversed, or overrules a verdict reached here.
    """
    checked = validate(_ROW, row)
    told = checked["runner"]
    with catalog_lock():
        result = check_result_row(row=row)
        run = run_or_404(result.claim.run.digest)
        runner, _ = Runner.objects.get_or_create(
            public_key=result.public_key, defaults={"name": told["name"], "operator": told["operator"]}
        )
        if "revokedAt" in told and not runner.revoked_at and not decisions_on(runner).filter(action="reinstate"):
            set_revocation(runner, datetime.fromisoformat(told["revokedAt"]))
        held = Rerun.objects.filter(pk=result.job).first()
        rerun = held or Rerun(id=result.job, run=run, hardware_id=run.group.gpu_id, state=State.FINISHED)
        if not held:
            decide(rerun, result, runner)
            rerun.requested_at = rerun.ended_at = datetime.fromisoformat(result.measurement["observedAt"])
            rerun.save(force_insert=True)
            SignedResult.objects.create(rerun=rerun, text=result.text)
        verdict = rerun.verdict
        overruled = checked["overruled"] and rerun.contestable and rerun.is_imported and not rerun.reviewed
        if verdict and overruled:
            Verdict.objects.filter(pk=verdict.pk).update(overruled=True)
            refresh_groups([run.group_id])
    return not held


def audit_results() -> Iterator[str]:
    """A sentence for each stored signature or verdict that does not hold."""
    verdicts = Verdict.objects.select_related("rerun__result", "rerun__runner", "measurement")
    for verdict in verdicts.order_by("pk").iterator(200):
        for problem in _problems(verdict):
            yield f"The verdict {verdict.pk} on the run {verdict.run_id} {problem}."


def _problems(verdict: Verdict) -> list[str]:
    try:
        rerun = verdict.rerun
        result = parse_result(orjson.loads(rerun.result.text))
    except ObjectDoesNotExist:
        return ["has no signed result"]
    except (RecordError, orjson.JSONDecodeError) as error:
        return [f"has a bad signed result: {error}"]
    runner, claimed, bundle = rerun.runner, find_run(result.claim.run.digest), own_bundle(result)
    judgement = judge(result.claim, result.measurement)
    expected: dict[str, tuple[object, object]] = {
        "job": (str(rerun.id), result.job),
        "run": (verdict.run_id, claimed and claimed.pk),
        "key": (verdict.key_id, result.public_key),
        "runner's key": (runner and runner.public_key, result.public_key),
        "operator": (verdict.operator, runner and runner.operator),
        "trust": (verdict.trusted, runner and runner.trusted),
    }
    if verdict.version == VERSION:
        expected |= {
            "outcome": (verdict.outcome, judgement.outcome),
            "measured time": (verdict.measured_ns, judgement.measured_ns),
            "overruling": (verdict.overruled, verdict.overruled and judgement.contestable),
            "measurement": (verdict.measurement and verdict.measurement.digest, bundle and bundle.run.digest),
        }
    return [f"stores the {name} {stored}, not {due}" for name, (stored, due) in expected.items() if stored != due]
