"""Sign-ups that have yet to be confirmed."""

from datetime import timedelta

from allauth.account.models import EmailAddress, Login
from allauth.account.stages import EmailVerificationStage, LoginStageController
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from accounts.models import User

TIME_TO_CONFIRM = timedelta(days=7)


def _unconfirmed() -> QuerySet[User]:
    """Staff and users with an API token are left out: they did not sign up, but were made by an operator."""
    unused = User.objects.filter(last_login=None, is_staff=False, deleted_at=None, tokens=None)
    return unused.exclude(emailaddress__verified=True)


def is_unconfirmed(user: User | None) -> bool:
    return user is not None and _unconfirmed().filter(pk=user.pk).exists()


def awaiting_confirmation(request: HttpRequest) -> Login | None:
    """The sign-up or sign-in that this browser has just made, if it stopped at an address that is not confirmed."""
    stage = LoginStageController.enter(request, EmailVerificationStage.key)
    return stage.login if stage else None


@transaction.atomic
def set_unconfirmed_address(*, user: User, email: str) -> None:
    """Replace the user's address. The links that were sent to the former one stop working.

    An address that belongs to another account is accepted too, because refusing it would reveal that it is registered.
    It can never be confirmed.
    """
    addresses = EmailAddress.objects.filter(user=user)
    if addresses.filter(email=email).exists():
        return
    addresses.delete()
    belongs_to_another_account = EmailAddress.objects.filter(email=email).exists()
    user.email = "" if belongs_to_another_account else email
    user.save(update_fields=["email"])
    EmailAddress.objects.create(user=user, email=email, primary=True)


def forget_unconfirmed() -> None:
    """Delete the sign-ups that were not confirmed in time, which frees their usernames and addresses."""
    _unconfirmed().filter(date_joined__lt=timezone.now() - TIME_TO_CONFIRM).delete()
