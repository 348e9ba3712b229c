"""The API's one form of error, `application/problem+json`: its place in the schema, and what answers with it."""

from typing import Any

from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError

from backplane.refusal import Refusal
from kernelindex.errors import PROBLEM_TYPE, bad_request, error_response, not_found, refused

MOST_FAULTS_TOLD = 10

_PROBLEM = {
    "description": "An error, as RFC 9457 describes them. `detail` names the cause.",
    "type": "object",
    "properties": {
        "type": {"type": "string"},
        "title": {"type": "string"},
        "status": {"type": "integer"},
        "detail": {"type": "string"},
    },
    "required": ["type", "title", "status", "detail"],
}


def declare_problems(schema: dict[str, Any]) -> None:
    """Any operation can answer with a problem, so that is added to the OpenAPI schema for all of them."""
    schema["components"]["schemas"]["Problem"] = _PROBLEM
    content = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for operations_by_method in schema["paths"].values():
        for operation in operations_by_method.values():
            replies = operation["responses"]
            replies["4XX"] = {"description": "Refused"}
            replies["5XX"] = {"description": "Unavailable"}
            for status, reply in replies.items():
                if str(status).startswith(("4", "5")):
                    reply["content"] = content


def add_error_handlers(api: NinjaAPI) -> None:
    api.exception_handler(BadRequest)(bad_request)
    api.exception_handler(Refusal)(refused)
    api.exception_handler(Http404)(_missing)
    api.exception_handler(HttpError)(_failed)
    api.exception_handler(ValidationError)(_invalid)


def _missing(request: HttpRequest, error: Http404) -> HttpResponse:
    if error.args:
        return error_response(request, 404, str(error))
    return not_found(request, error)


def _failed(request: HttpRequest, error: HttpError) -> HttpResponse:
    if error.status_code != 401:
        return error_response(request, error.status_code, str(error))
    response = error_response(request, 401, "This needs a valid API token, sent as “Authorization: Bearer <token>”.")
    response["WWW-Authenticate"] = "Bearer"
    return response


def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    """A bad address is a 400, and a bad body a 422."""
    in_address = any(fault["loc"][0] in ("query", "path") for fault in error.errors)
    causes = [f"{_field_name(fault['loc'])}: {fault['msg']}." for fault in error.errors[:MOST_FAULTS_TOLD]]
    return error_response(request, 400 if in_address else 422, " ".join(causes))


def _field_name(location: tuple[object, ...]) -> str:
    """Ninja starts a location with where the value was sent and the view's argument. A client needs neither."""
    steps = location[2:] or location[-1:]
    return ".".join(map(str, steps))[:200]
