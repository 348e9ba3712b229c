"""Following a run or an operation. Its button is on cached pages, so these views make the CSRF check themselves."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import csrf_exempt

from accounts.member import member
from accounts.visitors import has_csrf_token, is_htmx, require_safe_or_post, require_same_origin, sign_in_first
from backplane.links import url_for
from backplane.refusal import Refusal
from people.following import follow_button_context
from runs.following import follow, unfollow
from runs.lookup import run_or_404
from runs.models import Operation, Run

# The session's key for the address of a Follow button that was pressed while signed out.
_PENDING_FOLLOW = "wish_to_follow"


@csrf_exempt
@require_safe_or_post
def follow_run(request: HttpRequest, reference: str) -> HttpResponse:
    return _set_following(request, run_or_404(reference))


@csrf_exempt
@require_safe_or_post
def follow_operation(request: HttpRequest, slug: str) -> HttpResponse:
    return _set_following(request, get_object_or_404(Operation, slug=slug))


def _set_following(request: HttpRequest, target: Run | Operation) -> HttpResponse:
    if request.method != "POST":
        return _complete_pending_follow(request, target)

    require_same_origin(request)
    wants_to_follow = "unfollow" not in request.POST
    if request.user.is_anonymous:
        if wants_to_follow:
            request.session[_PENDING_FOLLOW] = request.path
        return sign_in_first(request, request.path)
    if not has_csrf_token(request):
        raise Refusal("This page is older than your session. Reload it, and press the button again.", status=403)

    if wants_to_follow:
        follow(user=member(request), target=target)
    else:
        unfollow(user=member(request), target=target)

    if is_htmx(request):
        return render(request, "people/follow.html", follow_button_context(request, target))
    if "from_account" in request.POST:
        return redirect(url_for("account", fragment="follows"))
    return redirect(target)


def _complete_pending_follow(request: HttpRequest, target: Run | Operation) -> HttpResponse:
    """Signing in leads back here with a GET. It follows only if the session says that the button was pressed."""
    if request.user.is_authenticated and request.session.get(_PENDING_FOLLOW) == request.path:
        del request.session[_PENDING_FOLLOW]
        follow(user=member(request), target=target)
        messages.success(request, f"You now follow this {target._meta.verbose_name}.")
    return redirect(target)
