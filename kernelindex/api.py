"""The API: each app's router under /api/v1/, with one form of error, and reads open to pages on any site."""

from collections.abc import Callable
from functools import cached_property, wraps
from inspect import unwrap
from typing import Any

from django.core.exceptions import BadRequest
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import HttpError, ValidationError
from ninja.openapi.schema import OpenAPISchema

from backplane.refusal import Refusal
from kernelindex.api_reference import ApiDocsPage
from kernelindex.errors import bad_request, error_response, not_found

PROBLEM_TYPE = "application/problem+json"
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


class Api(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        """It is slow to build, so it is built once. The options only fill blanks in the root, and /api/v1/ has none."""
        return self._schema

    @cached_property
    def _schema(self) -> OpenAPISchema:
        """Any operation can answer with a problem, so that is declared here for all of them."""
        schema = super().get_openapi_schema()
        schema["components"]["schemas"]["Problem"] = _PROBLEM
        problem = {PROBLEM_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
        for operation in (operation for methods in schema["paths"].values() for operation in methods.values()):
            replies = operation["responses"]
            replies.update({"4XX": {"description": "Refused"}, "5XX": {"description": "Unavailable"}})
            for status, reply in replies.items():
                if str(status) >= "4":
                    reply["content"] = problem
        return schema

    @property
    def urls(self) -> Any:
        urls = super().urls
        for pattern in urls[0]:
            pattern.callback = _over_http(pattern.callback)  # type: ignore[arg-type]
        return urls


def _over_http(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Ninja refuses a method in plain text, and knows nothing of CORS. No reply depends on a cookie."""

    @wraps(view)
    def reply(request: HttpRequest, **arguments: Any) -> HttpResponse:
        response = view(request, **arguments)
        if response.status_code == 405:
            allowed = response["Allow"]
            if request.method == "OPTIONS":
                response = HttpResponse(status=204, headers={"Access-Control-Allow-Headers": "If-None-Match"})
            else:
                response = error_response(request, 405, f"This address takes only {allowed}.")
            response["Allow"] = allowed
        if request.method in ("GET", "OPTIONS"):
            response["Access-Control-Allow-Origin"] = "*"
            response["Access-Control-Expose-Headers"] = "ETag"
        return response

    return reply


def _only_known_parameters(run: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Ninja ignores a parameter that it does not know, so a mistaken filter would look as if it had been applied."""
    operation = unwrap(run).__self__
    queries = [model for model in operation.models if model.__ninja_param_source__ == "query"]
    known = sorted(name for query in queries for name in query.__ninja_flatten_map__)
    repeatable = {name for query in queries for name in query.__ninja_collection_fields__}

    @wraps(run)
    def reply(request: HttpRequest, **arguments: Any) -> HttpResponse:
        for name, values in request.GET.lists():
            if name not in known:
                takes = f"It takes {', '.join(known)}." if known else "It takes none."
                return error_response(request, 400, f"This address has no parameter “{name[:80]}”. {takes}")
            if len(values) > 1 and name not in repeatable:
                return error_response(request, 400, f"The parameter “{name}” can be given only once.")
        return run(request, **arguments)

    return reply


api = Api(title="KernelIndex API", version="1", urls_namespace="api", docs=ApiDocsPage())
api.add_decorator(_only_known_parameters, mode="view")
for module in ("catalog", "attestations", "reruns", "submissions"):
    api.add_router("", f"{module}.api.router")
api.exception_handler(BadRequest)(bad_request)


@api.exception_handler(Refusal)
def refused(request: HttpRequest, error: Refusal) -> HttpResponse:
    return error_response(request, error.status, str(error), retry_after=error.retry_after)


@api.exception_handler(Http404)
def missing(request: HttpRequest, error: Http404) -> HttpResponse:
    return error_response(request, 404, str(error)) if error.args else not_found(request, error)


@api.exception_handler(HttpError)
def failed(request: HttpRequest, error: HttpError) -> HttpResponse:
    if error.status_code != 401:
        return error_response(request, error.status_code, str(error))
    response = error_response(request, 401, "This needs a valid API token, sent as “Authorization: Bearer <token>”.")
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    """A bad address is a 400, and a bad body a 422."""
    in_address = any(fault["loc"][0] in ("query", "path") for fault in error.errors)
    causes = (f"{_field(fault['loc'])}: {fault['msg']}." for fault in error.errors[:10])
    return error_response(request, 400 if in_address else 422, " ".join(causes))


def _field(location: tuple[object, ...]) -> str:
    """Ninja starts a location with where the value was sent, and then the name of the view's argument."""
    return ".".join(map(str, location[2:] or location[1:] or location))[:200]
