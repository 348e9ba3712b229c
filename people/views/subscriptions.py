"""Asking for mail, and stopping it."""

from django.contrib import messages
from django.core.signing import BadSignature, Signer
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST

from accounts.mail import UNSUBSCRIBE, set_wants_mail
from accounts.member import member
from accounts.models import User
from accounts.visitors import has_csrf_token, in_place, require_same_origin, sign_in_first
from backplane.refusal import Refusal
from people.templatetags.follow_tags import follow_form
from people.views.account import signed_in
from runs.following import UNFOLLOW, follow, reader_and_subject, stop_mail_about, unfollow
from runs.lookup import run_or_404
from runs.models import Operation, Run

form_page = require_http_methods(["GET", "HEAD", "POST"])
# In the session: the address of the Follow that was pressed while signed out.
_WISH = "wish_to_follow"


@csrf_exempt
@form_page
def follow_run(request: HttpRequest, reference: str) -> HttpResponse:
    return _set_following(request, run_or_404(reference))


@csrf_exempt
@form_page
def follow_operation(request: HttpRequest, slug: str) -> HttpResponse:
    return _set_following(request, get_object_or_404(Operation, slug=slug))


def _set_following(request: HttpRequest, target: Run | Operation) -> HttpResponse:
    if request.method != "POST":
        return _grant_wish(request, target)
    require_same_origin(request)
    following = "unfollow" not in request.POST
    if request.user.is_anonymous:
        if following:
            request.session[_WISH] = request.path
        return sign_in_first(request, request.path)
    if not has_csrf_token(request):
        raise Refusal("This page is older than your session. Reload it, and press the button again.", status=403)
    if following:
        follow(user=member(request), target=target)
    else:
        unfollow(user=member(request), target=target)
    if in_place(request):
        return render(request, "people/follow.html", follow_form(request, target))
    return redirect("/account#follows" if "from_account" in request.POST else target.get_absolute_url())


def _grant_wish(request: HttpRequest, target: Run | Operation) -> HttpResponse:
    """Signing in leads back here. Without the press that the session remembers, a link follows nothing."""
    if request.user.is_authenticated and request.session.get(_WISH) == request.path:
        del request.session[_WISH]
        follow(user=member(request), target=target)
        messages.success(request, f"You now follow this {target._meta.verbose_name}.")
    return redirect(target)


@require_POST
@signed_in
def choose_mail(request: HttpRequest) -> HttpResponse:
    set_wants_mail(user=member(request), wanted="on" in request.POST)
    return redirect("/account#settings")


# The signed link is the authority, so these need no session and no CSRF token (RFC 8058). A GET changes nothing,
# because mail scanners fetch links; in a browser the page posts itself.


@csrf_exempt
@form_page
def unfollow_from_mail(request: HttpRequest, signed: str) -> HttpResponse:
    named = reader_and_subject(_unsigned(UNFOLLOW, signed))
    if not named:
        return render(request, "people/unfollow_lapsed.html")
    user, subject = named
    done = request.method == "POST"
    if done:
        stop_mail_about(user=user, subject=subject)
    context = {
        "run": subject if isinstance(subject, Run) else None,
        "operation": subject.group.operation if isinstance(subject, Run) else subject,
        "done": done,
        "other_follows": user.follows.count(),
    }
    return render(request, "people/unfollow.html", context)


@csrf_exempt
@form_page
def unsubscribe_from_mail(request: HttpRequest, signed: str) -> HttpResponse:
    user = get_object_or_404(User, pk=_unsigned(UNSUBSCRIBE, signed))
    done = request.method == "POST"
    if done:
        set_wants_mail(user=user, wanted=False)
    return render(request, "people/unsubscribe.html", {"done": done, "other_follows": user.follows.count()})


def _unsigned(signer: Signer, signed: str) -> str:
    try:
        return signer.unsign(signed)
    except BadSignature:
        raise Http404("The link is incomplete.") from None
