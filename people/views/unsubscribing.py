"""The links at the foot of a mail that stop more like it.

A link is signed, so it needs no session and no CSRF token (RFC 8058). A GET changes nothing, because mail scanners
fetch links. In a browser, the page then posts itself.
"""

from django.core.signing import BadSignature, Signer
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.csrf import csrf_exempt

from accounts.mail import UNSUBSCRIBE, set_wants_mail
from accounts.models import User
from accounts.visitors import require_safe_or_post
from runs.following import UNFOLLOW, reader_and_subject, stop_mail_about
from runs.models import Run


@csrf_exempt
@require_safe_or_post
def unfollow(request: HttpRequest, signed: str) -> HttpResponse:
    named = reader_and_subject(_unsign(UNFOLLOW, signed))
    if not named:
        return render(request, "people/unfollow_lapsed.html")

    user, subject = named
    done = request.method == "POST"
    if done:
        stop_mail_about(user=user, subject=subject)

    context = {"done": done, "other_follows": user.follows.count(), "run": None, "operation": subject}
    if isinstance(subject, Run):
        context |= {"run": subject, "operation": subject.group.operation}
    return render(request, "people/unfollow.html", context)


@csrf_exempt
@require_safe_or_post
def unsubscribe(request: HttpRequest, signed: str) -> HttpResponse:
    user = get_object_or_404(User, pk=_unsign(UNSUBSCRIBE, signed))
    done = request.method == "POST"
    if done:
        set_wants_mail(user=user, wanted=False)
    return render(request, "people/unsubscribe.html", {"done": done, "other_follows": user.follows.count()})


def _unsign(signer: Signer, signed: str) -> str:
    try:
        return signer.unsign(signed)
    except BadSignature:
        raise Http404("The link is incomplete.") from None
