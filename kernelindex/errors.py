"""Error replies: a page for people, `application/problem+json` under /api/."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus

from django.core.exceptions import BadRequest, RequestDataTooBig
from django.db import InterfaceError, OperationalError
from django.forms.utils import pretty_name
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string

from backplane.refusal import Refusal

MOST_REQUEST_BYTES = 32 * 2**20
RETRY_SECONDS = 5
PROBLEM_TYPE = "application/problem+json"


def error_response(request: HttpRequest, status: int, detail: str, *, retry_after: int | None = None) -> HttpResponse:
    problem = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    response: HttpResponse
    if request.path.startswith("/api/"):
        response = JsonResponse(problem, status=status, content_type=PROBLEM_TYPE)
    else:
        # A server error is drawn without the request, whose user would need the database.
        can_show_user = status < 500 and hasattr(request, "user")
        page = render_to_string("error.html", problem, request if can_show_user else None)
        response = HttpResponse(page, status=status)
    if retry_after:
        response["Retry-After"] = retry_after
    return response


@dataclass(frozen=True, slots=True)
class _PostedField:
    """One field of a form that has to be sent again."""

    name: str
    value: str

    @property
    def label(self) -> str:
        return pretty_name(self.name)

    @property
    def secret(self) -> bool:
        return "password" in self.name

    @property
    def prose(self) -> bool:
        return len(self.value.split()) > 1


def unavailable(request: HttpRequest) -> HttpResponse:
    """A 503. A posted form comes back ready to send again. htmx and API clients still have what they sent."""
    detail = "The index is busy, or its database is not answering. Try again in a moment."
    if request.path.startswith("/api/") or not request.POST:
        return error_response(request, 503, detail, retry_after=RETRY_SECONDS)
    fields = []
    for name, values in request.POST.lists():
        fields += [_PostedField(name, value) for value in values]
    context = {"detail": detail, "fields": fields, "files": list(request.FILES.lists())}
    page = render_to_string("unavailable.html", context)
    return HttpResponse(page, status=503, headers={"Retry-After": RETRY_SECONDS})


def _comes_from_the_database(error: BaseException | None) -> bool:
    while error and not isinstance(error, OperationalError | InterfaceError):
        error = error.__context__
    return error is not None


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    # When the database fails to save a session, Django assumes a sign-out in another tab and calls this.
    if _comes_from_the_database(exception):
        return unavailable(request)
    if isinstance(exception, RequestDataTooBig):
        return error_response(request, 413, "The text is over 2.5 MB. Go back, and upload it as a file instead.")
    if isinstance(exception, BadRequest):
        return error_response(request, 400, str(exception))
    return error_response(request, 400, "The request is malformed.")


def refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return error_response(request, refusal.status, str(refusal), retry_after=refusal.retry_after)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 403, "Your account may not do this.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = "Go back, copy what you typed, reload the page and send it again. Cookies must be allowed."
    return error_response(request, 403, f"The form could not be matched to your session. {advice}")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 404, "The index holds nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    # Django calls this for a fault in any middleware too, while the exception is being handled.
    if _comes_from_the_database(sys.exception()):
        return unavailable(request)
    return error_response(request, 500, "Something broke on our side, and it has been logged.")


class ErrorMiddleware:
    """Turns away requests that no view could take, and answers a `Refusal` that no view has caught."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        # PostgreSQL refuses NUL in a query, so it is stopped here once for every view.
        if "\x00" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return error_response(request, 400, "The address contains a NUL character.")
        # Django would spool an upload of any size to disk before a view could refuse it.
        length = request.META.get("CONTENT_LENGTH", "")
        if length.isdecimal() and int(length) > MOST_REQUEST_BYTES:
            return error_response(request, 413, f"The request is larger than {MOST_REQUEST_BYTES // 2**20} MiB.")
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if isinstance(exception, Refusal):
            return refused(request, exception)
        return None
