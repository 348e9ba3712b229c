"""Reruns in the public API."""

from datetime import datetime
from typing import Any, TypedDict
from uuid import UUID

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import File, Router, Status, UploadedFile

from accounts.member import member
from accounts.models import Scope
from accounts.tokens import TokenAuth
from backplane.links import absolute, url_for
from backplane.refusal import Refusal
from kernelindex_kit.policy.evidence import Doubt, Outcome
from kernelindex_kit.policy.notices import Notice
from reruns.claims import claim_of, is_trusted, why_not_measurable
from reruns.eligibility import why_not_rerunnable
from reruns.models import Rerun, State
from reruns.requesting import request_rerun
from reruns.status import progress_of
from reruns.supplying import supply_file
from runs.lookup import run_or_404
from runs.models import Verdict

router = Router(tags=["reruns"])

MOST_LISTED = 100


class RerunSpeedup(TypedDict):
    """Over the reference that was timed beside the kernel. `low` and `high` are the ends of a 95% interval."""

    value: float
    low: float
    high: float


class RerunVerdict(TypedDict):
    outcome: Outcome
    reason: str
    version: int
    measuredNs: float | None
    # By the judge's own clock, the kernel took no longer than this.
    judgeBoundNs: float | None
    speedup: RerunSpeedup | None
    # Why `measuredNs` and `speedup` cannot stand as the kernel's. Empty when they can.
    doubt: Doubt
    measurementRunId: UUID | None
    # False when it is overruled, or its key is revoked or not registered.
    counts: bool
    operator: str
    publicKey: str
    signedResultUrl: str


class RerunReply(TypedDict):
    id: UUID
    url: str
    runId: UUID
    # The standing of the run that it checks.
    standing: list[Notice]
    hardware: str
    state: State
    # What it waits for, or why it ended without a verdict.
    detail: str
    requestedAt: datetime
    endedAt: datetime | None
    verdict: RerunVerdict | None


class RerunList(TypedDict):
    # Empty when a rerun can be requested.
    whyNotRerunnable: str
    reruns: list[RerunReply]


class ClaimReply(TypedDict):
    source: str
    trusted: bool
    standing: list[Notice]
    claim: dict[str, Any]


class SuppliedFile(TypedDict):
    role: str
    digest: str
    url: str


@router.post("/runs/{reference}/files", auth=TokenAuth(Scope.SUBMIT), response={200: SuppliedFile, 201: SuppliedFile})
def supply_a_file(request: HttpRequest, reference: str, file: File[UploadedFile]) -> Status[SuppliedFile]:
    """Supply a file whose digest the run's record names (201). One that the index holds changes nothing (200)."""
    named, is_new = supply_file(run=run_or_404(reference), user=member(request), upload=file)
    url = absolute(url_for("artifact", named.digest))
    return Status(201 if is_new else 200, {"role": named.role, "digest": named.digest, "url": url})


@router.post("/runs/{reference}/reruns", auth=TokenAuth(Scope.RERUN), response={202: RerunReply})
def ask_for_rerun(request: HttpRequest, reference: str) -> Status[RerunReply]:
    """Request a controlled rerun, or join the open one."""
    rerun = request_rerun(run=run_or_404(reference), user=member(request))
    return Status(202, _reply(rerun))


@router.get("/runs/{reference}/reruns", response=RerunList)
def list_reruns(request: HttpRequest, reference: str) -> RerunList:
    """The run's latest 100 reruns, newest first."""
    run = run_or_404(reference)
    latest = run.reruns.select_related("verdict", "runner").order_by("-id")[:MOST_LISTED]
    return {"whyNotRerunnable": why_not_rerunnable(run), "reruns": [_reply(rerun) for rerun in latest]}


@router.get("/runs/{reference}/claim", response=ClaimReply)
def get_claim(request: HttpRequest, reference: str) -> ClaimReply:
    """The run as a bundle with its code, which is what `kernelindex-runner reproduce` measures."""
    run = run_or_404(reference)
    if obstacle := why_not_measurable(run):
        raise Refusal(obstacle)
    return {
        "source": str(run.source),
        "trusted": is_trusted(run),
        "standing": run.standing.notices,
        "claim": claim_of(run).document,
    }


@router.get("/reruns/{rerun}", response=RerunReply)
def get_rerun(request: HttpRequest, rerun: UUID) -> RerunReply:
    return _reply(get_object_or_404(Rerun, pk=rerun))


def _reply(rerun: Rerun) -> RerunReply:
    return {
        "id": rerun.id,
        "url": absolute(rerun.get_absolute_url()),
        "runId": rerun.run_id,
        "standing": rerun.run.standing.notices,
        "hardware": rerun.hardware_id,
        "state": State(rerun.state),
        "detail": progress_of(rerun) if rerun.is_open else rerun.reason,
        "requestedAt": rerun.requested_at,
        "endedAt": rerun.ended_at,
        "verdict": _verdict_reply(rerun, rerun.verdict) if rerun.verdict else None,
    }


def _verdict_reply(rerun: Rerun, verdict: Verdict) -> RerunVerdict:
    speedup = verdict.speedup_with_interval
    return {
        "outcome": Outcome(verdict.outcome),
        "reason": verdict.reason,
        "version": verdict.version,
        "measuredNs": verdict.measured_ns,
        "judgeBoundNs": verdict.bound_ns,
        "speedup": {"value": speedup.value, "low": speedup.low, "high": speedup.high} if speedup else None,
        "doubt": Doubt(verdict.doubt),
        "measurementRunId": verdict.measurement_id,
        "counts": verdict.counts,
        "operator": verdict.operator,
        "publicKey": verdict.key_id,
        "signedResultUrl": absolute(url_for("signed_result", rerun.pk)),
    }
