"""Where the forms of signing up and in differ from django-allauth's."""

from typing import Any

from allauth.account import forms as allauth_forms
from allauth.account.fields import EmailField
from allauth.core import context
from django import forms
from django.db import IntegrityError, transaction
from django.http import HttpRequest

from accounts.models import User
from accounts.signup import awaiting_confirmation, is_unconfirmed, set_unconfirmed_address
from accounts.tokens import revoke_tokens_of
from backplane.refusal import Refusal


class SignupForm(allauth_forms.SignupForm):  # type: ignore[misc]
    """Going back and signing up again under the same name replaces the sign-up that this browser has just made."""

    replaced: User | None = None

    def clean_username(self) -> Any:
        name = self.cleaned_data["username"]
        login = awaiting_confirmation(context.request)
        if login and is_unconfirmed(login.user) and login.user.username.lower() == name.lower():
            self.replaced = login.user
            return name
        return super().clean_username()

    def try_save(self, request: HttpRequest) -> tuple[User, None]:
        """Make the account even if its address belongs to another, where allauth would make none.

        Otherwise, anyone could learn that an address is registered, by seeing that the username was still free.
        """
        typed = self.cleaned_data
        try:
            with transaction.atomic():
                if self.replaced:
                    self.replaced.delete()
                user = User.objects.create_user(typed["username"], password=typed["password1"])
                set_unconfirmed_address(user=user, email=typed["email"])
        except IntegrityError:
            raise Refusal("Someone has just taken that username. Go back, and choose another.") from None
        return user, None


class AddressForm(forms.Form):
    email = EmailField()


class ResetPasswordKeyForm(allauth_forms.ResetPasswordKeyForm):  # type: ignore[misc]
    def save(self) -> None:
        """Revoke the API tokens too, since whoever knew the old password may have made one."""
        super().save()
        revoke_tokens_of(user=self.user)
