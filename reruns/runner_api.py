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

from backplane.refusal import Refusal
from kernelindex_kit.records.errors import RecordError
from kernelindex_kit.records.job import Nonce
from kernelindex_kit.records.signatures import is_signed, request_message
from kernelindex_kit.records.validation import validate
from kernelindex_kit.records.values import Text50, Text2000
from reruns.leases import claim_job, fail_job, record_heartbeat
from reruns.models import Rerun, Runner
from reruns.results import accept_result

MOST_CLOCK_SKEW = 300
_AUTHORIZATION = re.compile(r"Runner (?P<key>[0-9a-f]{64}) (?P<time>[0-9]{1,12}) (?P<signature>[0-9a-f]{128})")


class _Heartbeat(TypedDict):
    # Empty between jobs. Absent when the caller only asks how it is registered, and is not serving.
    nonce: NotRequired[Text50]


class _Failure(TypedDict):
    nonce: Nonce
    reason: Text2000


_HEARTBEAT = TypeAdapter(_Heartbeat)
_FAILURE = TypeAdapter(_Failure)


def _endpoint(answer: Callable[..., dict[str, Any]]) -> Callable[..., HttpResponse]:
    """Make a view of `answer`, which is given the runner that signed the request and the body as JSON."""

    @csrf_exempt
    @require_POST
    @wraps(answer)
    def view(request: HttpRequest, **path: UUID) -> HttpResponse:
        runner = _signer(request)
        try:
            body = orjson.loads(request.body)
            return JsonResponse(answer(runner, body, **path))
        except (RecordError, orjson.JSONDecodeError) as error:
            raise Refusal(str(error), status=422) from None

    return view


def _signer(request: HttpRequest) -> Runner:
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
    runner = Runner.objects.trusted().filter(public_key=header["key"]).first()
    if not runner:
        raise Refusal("This key is not registered, or has been revoked.", status=403)
    return runner


@_endpoint
def heartbeat(runner: Runner, body: Any) -> dict[str, Any]:
    beat = validate(_HEARTBEAT, body)
    holds_lease = False
    if "nonce" in beat:
        holds_lease = record_heartbeat(runner=runner, nonce=beat["nonce"])
    return {"hardware": runner.hardware, "holdsLease": holds_lease}


@_endpoint
def claim(runner: Runner, body: Any, job: UUID) -> dict[str, Any]:
    rerun = get_object_or_404(Rerun, pk=job)
    return claim_job(rerun=rerun, runner=runner).document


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
