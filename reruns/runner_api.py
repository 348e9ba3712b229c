"""The endpoints that runners call. Each request is signed with the runner's key."""

import re
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, NotRequired, TypedDict
from uuid import UUID

import orjson
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from pydantic import TypeAdapter

from backplane.links import absolute
from backplane.refusal import Refusal
from kernelindex_kit.records.enrolment import Enrolment, Invited
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.job import Nonce
from kernelindex_kit.records.signatures import is_signed, request_message
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import Text50, Text200, Text2000
from reruns.invitations import accept_invitation, invitation_for
from reruns.leases import claim_job, fail_job, hand_back_job, record_download, record_heartbeat
from reruns.models import Rerun, Runner
from reruns.polling import answer_poll
from reruns.results import accept_result

MOST_CLOCK_SKEW = 300
_AUTHORIZATION = re.compile(r"Runner (?P<key>[0-9a-f]{64}) (?P<time>[0-9]{1,12}) (?P<signature>[0-9a-f]{128})")


class _Heartbeat(TypedDict):
    # Empty between jobs. Absent when the caller only asks how it is registered, and is not serving.
    nonce: NotRequired[Text50]
    standingBy: NotRequired[bool]
    # In place of a nonce, the id of a job that is still downloading.
    claiming: NotRequired[UUID]


class _Poll(TypedDict):
    hardware: Text200
    standingBy: bool
    # It has no sandbox.
    trustedOnly: bool


class _Lease(TypedDict):
    nonce: Nonce


class _Failure(_Lease):
    reason: Text2000


_HEARTBEAT = TypeAdapter(_Heartbeat)
_POLL = TypeAdapter(_Poll)
_LEASE = TypeAdapter(_Lease)
_FAILURE = TypeAdapter(_Failure)
_INVITED = TypeAdapter(Invited)
_ENROLMENT = TypeAdapter(Enrolment)

type _Answer = Callable[..., dict[str, Any]]


def _endpoint(answer: _Answer) -> Callable[..., HttpResponse]:
    """Make a view of `answer`, which is given the runner that signed the request and the body as JSON."""
    return _view(answer, _signing_runner)


def _endpoint_for_any_key(answer: _Answer) -> Callable[..., HttpResponse]:
    """`answer` is given a public key in place of a runner. The signature shows that the caller holds that key."""
    return _view(answer, _signing_key)


def _view(answer: _Answer, identify: Callable[[HttpRequest], object]) -> Callable[..., HttpResponse]:
    @csrf_exempt
    @require_POST
    @wraps(answer)
    def view(request: HttpRequest, **path: UUID) -> HttpResponse:
        caller = identify(request)
        try:
            body = orjson.loads(request.body)
            return JsonResponse(answer(caller, body, **path))
        except (RecordError, orjson.JSONDecodeError) as error:
            raise Refusal(str(error), status=422) from None

    return view


def _signing_key(request: HttpRequest) -> str:
    unsigned = Refusal("This request needs a runner's signature.", status=401)
    header = _AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))
    if not header:
        raise unsigned
    signed_at = int(header["time"])
    message = request_message(request.path, request.body, signed_at)
    if not is_signed(message, header["signature"], header["key"]):
        raise unsigned
    if abs(time.time() - signed_at) > MOST_CLOCK_SKEW:
        raise Refusal(f"The runner's clock is more than {MOST_CLOCK_SKEW} s from the index's.", status=401)
    return header["key"]


def _signing_runner(request: HttpRequest) -> Runner:
    runner = Runner.objects.trusted().filter(public_key=_signing_key(request)).first()
    if not runner:
        raise Refusal("This key is not registered, or has been revoked.", status=403)
    return runner


@_endpoint_for_any_key
def invitation(public_key: str, body: Any) -> dict[str, Any]:
    """Says whether this key could join, and uses nothing up."""
    secret = validate(_INVITED, body)["secret"]
    return {"operator": invitation_for(secret=secret, public_key=public_key).operator}


@_endpoint_for_any_key
def enrolment(public_key: str, body: Any) -> dict[str, Any]:
    runner = accept_invitation(public_key=public_key, **validate(_ENROLMENT, body))
    return {"name": runner.name, "operator": runner.credit, "operatorUrl": absolute(runner.operator_url)}


@_endpoint
def poll(runner: Runner, body: Any) -> dict[str, Any]:
    asked = validate(_POLL, body)
    job = answer_poll(
        runner=runner, hardware=asked["hardware"], standing_by=asked["standingBy"], trusted_only=asked["trustedOnly"]
    )
    return {"job": job, "paused": runner.paused}


@_endpoint
def heartbeat(runner: Runner, body: Any) -> dict[str, Any]:
    beat = validate(_HEARTBEAT, body)
    holds_lease = False
    if "nonce" in beat:
        holds_lease = record_heartbeat(runner=runner, nonce=beat["nonce"], standing_by=beat.get("standingBy", False))
    elif "claiming" in beat:
        holds_lease = record_download(runner=runner, job_id=beat["claiming"])
    return {"hardware": runner.hardware, "holdsLease": holds_lease}


@_endpoint
def claim(runner: Runner, body: Any, job: UUID) -> dict[str, Any]:
    rerun = get_object_or_404(Rerun, pk=job)
    return claim_job(rerun=rerun, runner=runner).document


@_endpoint
def hand_back(runner: Runner, body: Any, job: UUID) -> dict[str, Any]:
    rerun = get_object_or_404(Rerun, pk=job)
    hand_back_job(rerun=rerun, runner=runner, nonce=validate(_LEASE, body)["nonce"])
    return {}


@_endpoint
def failure(runner: Runner, body: Any, job: UUID) -> dict[str, Any]:
    rerun = get_object_or_404(Rerun, pk=job)
    failed = validate(_FAILURE, body)
    fail_job(rerun=rerun, runner=runner, nonce=failed["nonce"], reason=failed["reason"])
    return {}


@_endpoint
def result(runner: Runner, body: Any) -> dict[str, Any]:
    verdict = accept_result(document=body).verdict
    return {"verdict": verdict.outcome if verdict else None}
