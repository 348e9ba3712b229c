"""Who is behind a request."""

from allauth.account.authentication import get_authentication_records
from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest

from accounts.models import User


def member(request: HttpRequest) -> User:
    """The signed-in user of a request that `login_required`, the admin or a token has let through."""
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def is_staff_session(request: HttpRequest) -> bool:
    """Whether the request may use a moderator's or an admin's rights.

    Where staff need a second factor, having one is not enough: its code must have been given in this session.
    """
    user = request.user
    if not (isinstance(user, User) and user.is_active_staff):
        return False
    if not settings.STAFF_NEED_TWO_FACTOR:
        return True
    gave_code = any(step["method"] == "mfa" for step in get_authentication_records(request, user))
    return gave_code and bool(is_mfa_enabled(user))


def staff_may(request: HttpRequest, permission: str) -> bool:
    """For pages outside the admin. `has_perm` alone knows nothing of suspension or the second factor."""
    return is_staff_session(request) and member(request).has_perm(permission)
