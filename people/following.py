"""The Follow button, which pages draw and which its own view draws again."""

from typing import Any

from django.http import HttpRequest
from django.middleware.csrf import get_token

from accounts.member import member
from backplane.links import url_for
from runs.following import follows_of
from runs.models import Operation, Run


def follow_url(target: Run | Operation) -> str:
    if isinstance(target, Run):
        return url_for("follow_run", target.pk)
    return url_for("follow_operation", target.slug)


def follow_button_context(request: HttpRequest, target: Run | Operation) -> dict[str, Any]:
    """For `people/follow.html`. A visitor's form has no CSRF token, so that its page can be cached."""
    if request.user.is_anonymous:
        return {"url": follow_url(target), "token": "", "following": False}
    following = follows_of(member(request), target).exists()
    return {"url": follow_url(target), "token": get_token(request), "following": following}
