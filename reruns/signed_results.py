"""Signed results as rows of an export: writing this index's, and importing another's."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, NotRequired, TypedDict

import orjson
from pydantic import TypeAdapter, with_config

from accounts.decisions import decisions_on
from kernelindex_kit.policy.verdict import versions_for
from kernelindex_kit.records.errors import Problem, RecordError
from kernelindex_kit.records.signed_result import RerunResult, parse_result
from kernelindex_kit.records.validation import STRICT, validate
from kernelindex_kit.records.values import Instant, Text100
from reruns.models import Rerun, Runner, SignedResult, State
from reruns.results import measured_bundle, store_verdict
from reruns.runners import set_revocation
from runs.lookup import find_run, run_or_404
from runs.models import Verdict
from runs.publishing.attached_files import was_attached
from runs.publishing.lock import catalog_lock
from runs.publishing.standings import refresh_groups


class RunnerRow(TypedDict):
    name: Text100
    operator: Text100
    revokedAt: NotRequired[Instant]


@with_config(STRICT)
class ResultRow(TypedDict):
    """The runner's public key is `signed.publicKey`. Nothing outside `signed` can make a verdict count.

    `version` is that of the rules which decided it. Without it, that is the earliest that `signed` allows.
    """

    signed: Any
    runner: RunnerRow
    overruled: bool
    version: NotRequired[int]


_ROW = TypeAdapter(ResultRow)


def result_rows() -> Iterator[ResultRow]:
    stored = SignedResult.objects.order_by("pk").values_list(
        "text",
        "rerun__verdict__overruled",
        "rerun__verdict__version",
        "rerun__runner__name",
        "rerun__runner__operator",
        "rerun__runner__revoked_at",
    )
    for text, overruled, version, name, operator, revoked_at in stored.iterator(200):
        row: ResultRow = {
            "signed": orjson.loads(text),
            "runner": {"name": name, "operator": operator},
            "overruled": overruled,
        }
        if version > 1:
            row["version"] = version
        if revoked_at:
            row["runner"]["revokedAt"] = revoked_at.isoformat().replace("+00:00", "Z")
        yield row


def check_result_row(*, row: Any, is_coming: Callable[[str], bool] = lambda digest: False) -> RerunResult:
    """Raises the `RecordError` that importing it would. `is_coming` says what will be published by then."""
    checked = validate(_ROW, row)
    result = parse_result(checked["signed"])
    if _version_of(checked, result) not in versions_for(result):
        raise RecordError(Problem("is not a version of the rules by which this index can judge the result", "version"))

    def require_run(relation: str, digest: str) -> None:
        if not (is_coming(digest) or find_run(digest)):
            raise RecordError(Problem(f"{relation} the run {digest}, which the index lacks", "signed"))

    require_run("is for", result.claim.run.digest)
    # No manifest vouches for an attached file, so a runner's word alone cannot bring one in.
    for manifest_digest, role, digest in result.claim.attachments:
        if not (
            is_coming(attachment_key(manifest_digest, role, digest)) or was_attached(manifest_digest, role, digest)
        ):
            raise RecordError(Problem(f"used the {role} {digest}, which was never attached to its run", "signed"))
    if Rerun.objects.filter(pk=result.job).exists():
        if not SignedResult.objects.filter(rerun__pk=result.job, text=result.text).exists():
            raise conflicting_job_error(result)
    elif bundle := measured_bundle(result):
        require_run("measured", bundle.run.digest)
    return result


def attachment_key(manifest_digest: str, role: str, digest: str) -> str:
    """What `is_coming` is asked about an attached file."""
    return f"{manifest_digest} {role} {digest}"


def conflicting_job_error(result: RerunResult) -> RecordError:
    """For a result whose job is known here with another result, or with none."""
    return RecordError(Problem(f"is for the job {result.job}, which has another history here", "signed"))


def import_result_row(*, row: Any) -> bool:
    """Store a row, and say whether it was new. Raises `RecordError` unless its claim and measurement are published.

    The verdict is derived again under its own version of the rules, and counts only while the key is registered here.
    A row can revoke a key or overrule a verdict, but never undo either. It cannot repeat one that a moderator here has
    reversed, and it cannot overrule a verdict that was reached here.
    """
    checked = validate(_ROW, row)
    with catalog_lock():
        result = check_result_row(row=row)
        runner = _import_runner(result.public_key, checked["runner"])
        rerun = Rerun.objects.filter(pk=result.job).first()
        is_new = rerun is None
        if rerun is None:
            rerun = _import_rerun(result, runner, _version_of(checked, result))
        if checked["overruled"]:
            _import_overruling(rerun)
    return is_new


def _import_runner(public_key: str, stated: RunnerRow) -> Runner:
    defaults = {"name": stated["name"], "operator": stated["operator"]}
    runner, _ = Runner.objects.get_or_create(public_key=public_key, defaults=defaults)
    if "revokedAt" in stated and not runner.revoked_at:
        was_reinstated_here = decisions_on(runner).filter(action="reinstate").exists()
        if not was_reinstated_here:
            set_revocation(runner, datetime.fromisoformat(stated["revokedAt"]))
    return runner


def _version_of(row: ResultRow, result: RerunResult) -> int:
    return row.get("version", versions_for(result)[0])


def _import_rerun(result: RerunResult, runner: Runner, version: int) -> Rerun:
    run = run_or_404(result.claim.run.digest)
    observed_at = datetime.fromisoformat(result.measurement["observedAt"])
    rerun = Rerun(
        id=result.job,
        run=run,
        hardware_id=run.group.gpu_id,
        state=State.FINISHED,
        requested_at=observed_at,
        ended_at=observed_at,
    )
    store_verdict(rerun, result, runner, version)
    rerun.save(force_insert=True)
    SignedResult.objects.create(rerun=rerun, text=result.text)
    return rerun


def _import_overruling(rerun: Rerun) -> None:
    if rerun.contestable and rerun.is_imported and not rerun.reviewed:
        Verdict.objects.filter(rerun=rerun).update(overruled=True)
        refresh_groups([rerun.run.group_id])
