"""Forms that a signed-out visitor may send. A cached page has no CSRF token, so their views make these checks."""

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import CsrfViewMiddleware
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect

from backplane.refusal import Refusal

# For a view that both shows a form and takes it.
require_safe_or_post = require_http_methods(["GET", "HEAD", "POST"])


def is_htmx(request: HttpRequest) -> bool:
    """Whether the reply will be swapped into a page, and so should be only a part of one."""
    return "HX-Request" in request.headers


def require_same_origin(request: HttpRequest) -> None:
    """Another site must not plant a draft, nor replace a member's session with a new one."""
    origin = request.headers.get("Origin")
    if origin is None:
        return
    _scheme, _, host = origin.partition("://")
    if host != request.get_host():
        raise Refusal("This form was sent from another site.", status=403)


def has_csrf_token(request: HttpRequest) -> bool:
    """Run Django's own check, for a view that is exempt from it."""
    # The middleware needs a view to stand in front of. It calls none here, so any callable will do.
    any_view = HttpResponse
    rejection = CsrfViewMiddleware(any_view).process_view(request, any_view, (), {})
    return rejection is None


def sign_in_first(request: HttpRequest, onward: str) -> HttpResponse:
    """Send the whole window to the sign-in page, which then leads to `onward`."""
    to_login = redirect_to_login(onward)
    if is_htmx(request):
        return HttpResponseClientRedirect(to_login.url)
    return to_login
