"""The API: each app's router under /api/v1/, with one form of error, and reads open to pages on any site."""

from collections.abc import Callable
from functools import cached_property, wraps
from inspect import unwrap
from typing import Any

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.openapi.schema import OpenAPISchema

from kernelindex.api_errors import add_error_handlers, declare_problems
from kernelindex.api_reference import ApiDocsPage
from kernelindex.errors import error_response


class Api(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> OpenAPISchema:
        """It is slow to build, so it is built once. `options` would fill in parameters of /api/v1/, which has none."""
        return self._schema

    @cached_property
    def _schema(self) -> OpenAPISchema:
        schema = super().get_openapi_schema()
        declare_problems(schema)
        return schema

    @property
    def urls(self) -> Any:
        patterns, app_name, namespace = super().urls
        for pattern in patterns:
            pattern.callback = _with_options_and_cors(pattern.callback)  # type: ignore[arg-type]
        return patterns, app_name, namespace


def _with_options_and_cors(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Ninja refuses a method in plain text, and knows nothing of CORS. Any site may read, as no reply uses a cookie."""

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
    known: list[str] = []
    repeatable: set[str] = set()
    for model in operation.models:
        if model.__ninja_param_source__ == "query":
            known += model.__ninja_flatten_map__
            repeatable.update(model.__ninja_collection_fields__)
    known.sort()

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
add_error_handlers(api)
