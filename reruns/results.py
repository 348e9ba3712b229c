"""Taking a signed result: publishing its measurement and storing its verdict, in one transaction."""

from datetime import datetime
from typing import Any

from accounts.models import User
from backplane.refusal import Refusal
from backplane.wakeups import wake
from kernelindex_kit.importers.measurement import bundle_of
from kernelindex_kit.policy.sources import RERUNS
from kernelindex_kit.policy.speedup import speedup_of
from kernelindex_kit.policy.verdict import VERSION, Judgement, is_taken_on_trust, judge_result
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.signed_result import RerunResult, parse_result
from reruns.claims import attached_files, is_trusted
from reruns.leases import require_lease
from reruns.models import Rerun, Runner, SignedResult, State
from reruns.states import locked_in_state, set_state
from runs.models import Run, Verdict
from runs.publishing.lock import catalog_lock
from runs.publishing.publish import publish
from runs.publishing.verdicts import overrule_verdict, record_verdict


def accept_result(*, document: Any) -> Rerun:
    """Raises `RecordError` for a malformed or badly signed result. The same result again changes nothing."""
    result = parse_result(document)
    with catalog_lock():
        runner = Runner.objects.trusted().filter(public_key=result.public_key).first()
        if not runner:
            raise Refusal("The key that signed this result is not registered, or has been revoked.", status=403)
        rerun = Rerun.objects.filter(pk=result.job).first()
        if not rerun:
            raise Refusal("The index has no such job.", status=404)
        if SignedResult.objects.filter(rerun=rerun, text=result.text).exists():
            return rerun
        with locked_in_state(rerun, State.RUNNING):
            require_lease(rerun, runner, result.nonce)
            if result.claim.run.digest != rerun.run.digest:
                raise Refusal("This result is for another claim than the job's.")
            if result.claim.attached != attached_files(rerun.run):
                raise Refusal("This result was measured with other attached files than the job's.")
            if not is_trusted(rerun.run):
                _require_measured_as_a_strangers(result)
            if bundle := measured_bundle(result):
                publish([bundle], source=RERUNS)
            store_verdict(rerun, result, runner)
            set_state(rerun, State.FINISHED)
            SignedResult.objects.create(rerun=rerun, text=result.text)
        wake("reruns.fill_idle_runners")
    return rerun


def _require_measured_as_a_strangers(result: RerunResult) -> None:
    if not result.measurement["sandboxed"]:
        raise Refusal("Untrusted code must be measured in the sandbox.")
    if is_taken_on_trust(result):
        if result.trusted is None:
            raise Refusal("This runner is too old to confirm the time of untrusted code. Upgrade it.")
        raise Refusal("This result says that its code is trusted, and the index does not trust it.")


def measured_bundle(result: RerunResult) -> Bundle | None:
    """The measurement, as a run of its own. None if what ran was not what the claim's manifests describe."""
    claim = result.claim
    if judge_result(result).mismatched:
        return None
    return bundle_of(result.measurement, claim.operation, claim.workload, claim.implementation)


def store_verdict(rerun: Rerun, result: RerunResult, runner: Runner, version: int = VERSION) -> None:
    """Store the verdict, and put what it found on `rerun` for the caller to save."""
    judgement = judge_result(result, version)
    bundle = measured_bundle(result)
    verdict = Verdict(
        run=rerun.run,
        measurement=Run.objects.filter(digest=bundle.run.digest).first() if bundle else None,
        reason=judgement.reason,
        **judged_columns(result, judgement),
        version=version,
        operator=runner.operator,
        key_id=runner.public_key,
        decided_at=datetime.fromisoformat(result.measurement["observedAt"]),
        trusted=runner.trusted,
    )
    record_verdict(verdict=verdict)
    rerun.verdict = verdict
    rerun.runner = runner
    rerun.contestable = judgement.contestable


def judged_columns(result: RerunResult, judgement: Judgement) -> dict[str, Any]:
    """What a verdict stores of its judgement, and `audit` derives again. The reason's wording is free to change."""
    speedup = speedup_of(result.measurement) if judgement.measured_ns else None
    return {
        "outcome": judgement.outcome,
        "measured_ns": judgement.measured_ns,
        "bound_ns": judgement.bound_ns,
        "speedup": speedup.value if speedup else None,
        "speedup_low": speedup.low if speedup else None,
        "speedup_high": speedup.high if speedup else None,
        "doubt": judgement.doubt,
        "replayed": judgement.replayed,
    }


def review_verdict(*, verdict: Verdict, overruled: bool, actor: User, reason: str) -> None:
    with catalog_lock():
        # If any verdict could be overruled, a moderator could strike out near misses until a run was Verified.
        contestable = Rerun.objects.filter(verdict=verdict, contestable=True)
        if not contestable.update(reviewed=True):
            raise Refusal("Only a verdict of incorrect or far slower, or one where something else ran, is reviewed.")
        overrule_verdict(verdict=verdict, overruled=overruled, actor=actor, reason=reason)
