"""The endpoints that runners call. Each request is signed with the runner's key."""

import re
import time
from collections.abc import Callable
from functools import wraps
from typing import Any, NotRequired
from uuid import UUID

import orjson
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from pydantic import TypeAdapter
from typing_extensions import TypedDict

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
_HEADER = re.compile(r"Runner ([0-9a-f]{64}) ([0-9]{1,12}) ([0-9a-f]{128})")


class _Heartbeat(TypedDict):
    # Empty between jobs. Absent when the caller only asks how it is registered, and is not serving.
    nonce: NotRequired[Text50]


class _Failure(TypedDict):
    nonce: Nonce
    reason: Text2000


_HEARTBEAT, _FAILURE = TypeAdapter(_Heartbeat), TypeAdapter(_Failure)


def _endpoint(answer: Callable[..., dict[str, Any]]) -> Callable[..., HttpResponse]:
    @csrf_exempt
    @require_POST
    @wraps(answer)
    def view(request: HttpRequest, **path: UUID) -> HttpResponse:
        runner = _signer(request)
        try:
            return JsonResponse(answer(runner, orjson.loads(request.body), **path))
        except (RecordError, orjson.JSONDecodeError) as error:
            raise Refusal(str(error), status=422) from None

    return view


def _signer(request: HttpRequest) -> Runner:
    header = _HEADER.fullmatch(request.headers.get("Authorization", ""))
    if not header or not is_signed(request_message(request.path, request.body, int(header[2])), header[3], header[1]):
        raise Refusal("This request needs a runner's signature.", status=401)
    if abs(time.time() - int(header[2])) > MOST_CLOCK_SKEW:
        raise Refusal(f"The runner's clock is more than {MOST_CLOCK_SKEW} s from the index's.", status=401)
    if not (runner := Runner.objects.trusted().filter(public_key=header[1]).first()):
        raise Refusal("This key is not registered, or has been revoked.", status=403)
    return runner


@_endpoint
def heartbeat(runner: Runner, body: Any) -> dict[str, Any]:
    beat = validate(_HEARTBEAT, body)
    holds = "nonce" in beat and record_heartbeat(runner=runner, nonce=beat["nonce"])
    return {"hardware": runner.hardware, "holdsLease": holds}


@_endpoint
def claim(runner: Runner, body: Any, job: UUID) -> dict[str, Any]:
    return claim_job(rerun=get_object_or_404(Rerun, pk=job), runner=runner).document


@_endpoint
def failure(runner: Runner, body: Any, job: UUID) -> dict[str, Any]:
    fail_job(rerun=get_object_or_404(Rerun, pk=job), runner=runner, **validate(_FAILURE, body))
    return {}


@_endpoint
def result(runner: Runner, body: Any) -> dict[str, Any]:
    verdict = accept_result(document=body).verdict
    return {"verdict": verdict and verdict.outcome}
