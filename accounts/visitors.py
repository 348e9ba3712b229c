"""Forms that a signed-out visitor may send. A cached page has no CSRF token, so their views make these checks."""

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CsrfViewMiddleware
from django_htmx.http import HttpResponseClientRedirect

from backplane.refusal import Refusal


def in_place(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def require_same_origin(request: HttpRequest) -> None:
    """Another site must not plant a draft, nor replace a member's session with a new one."""
    if "Origin" in request.headers and request.headers["Origin"].partition("://")[2] != request.get_host():
        raise Refusal("This form was sent from another site.", status=403)


def has_csrf_token(request: HttpRequest) -> bool:
    return CsrfViewMiddleware(HttpResponse).process_view(request, HttpResponse, (), {}) is None


def sign_in_first(request: HttpRequest, onward: str) -> HttpResponse:
    to_login = redirect_to_login(onward)
    return HttpResponseClientRedirect(to_login.url) if in_place(request) else to_login
