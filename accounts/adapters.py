"""Where django-allauth behaves differently here."""

import re
import time
from base64 import urlsafe_b64encode
from typing import Any

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from allauth.account.models import EmailAddress
from allauth.account.utils import filter_users_by_email, passthrough_next_redirect_url
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from cryptography.fernet import Fernet, InvalidToken
from django.core.exceptions import ValidationError
from django.http import Http404, HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.http import urlencode

from accounts.mail import queue_all
from accounts.models import DELETED_PREFIX, Mail, User
from backplane.links import url_for
from backplane.refusal import Refusal

# The session's key for the address that a confirmation was just sent to. It is absent if none was sent.
MAILED_TO = "mailed_to"
# The session's key for the address of a form that holds a draft, which signing in leads back to.
RESUME_URL = "resume_url"
# ASCII only, so that no name can pass for another.
_USERNAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,38}")


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_taken": "That name is taken. If it is yours and no mail came, sign in to correct the address."
    }

    def clean_username(self, username: str, shallow: bool = False) -> Any:
        if not _USERNAME.fullmatch(username):
            raise ValidationError("Use up to 39 letters (A to Z), digits and . _ -, starting with a letter or digit.")
        if username.lower().startswith(DELETED_PREFIX):
            raise self.validation_error("username_blacklisted")
        return super().clean_username(username, shallow)

    def can_delete_email(self, email_address: EmailAddress) -> bool:
        return not email_address.primary

    def get_login_redirect_url(self, request: HttpRequest) -> Any:
        """Where there is no `next`, go back to the form that holds a draft, or else to the front page."""
        return request.session.get(RESUME_URL, url_for("home"))

    get_signup_redirect_url = get_login_redirect_url

    def get_email_confirmation_url(self, request: HttpRequest, emailconfirmation: Any) -> str:
        """Opened late or in another browser, the link signs nobody in, so it leads on through the sign-in page."""
        onward = passthrough_next_redirect_url(request, url_for("account_login"), "next")
        link = super().get_email_confirmation_url(request, emailconfirmation)
        return f"{link}?{urlencode({'next': onward})}"

    def get_reset_password_from_key_url(self, key: str) -> Any:
        """After the reset, the link leads through the sign-in page to wherever its user was going.

        That address arrives as `onward`. Given a `next`, allauth would go there as soon as the mail was sent.
        """
        link = super().get_reset_password_from_key_url(key)
        onward = self.request.GET.get("onward")
        if not onward:
            return link
        sign_in = url_for("account_login", query={"next": onward})
        return f"{link}?{urlencode({'next': sign_in})}"

    def should_send_confirmation_mail(self, request: HttpRequest, email_address: EmailAddress, signup: bool) -> bool:
        """Forget the last mail. allauth sends no other to an address that had one in the last three minutes."""
        request.session.pop(MAILED_TO, None)
        return True

    def send_confirmation_mail(self, request: HttpRequest, emailconfirmation: Any, signup: bool) -> None:
        address = emailconfirmation.email_address
        belongs_to_another_account = address.primary and not address.can_set_verified()
        if belongs_to_another_account:
            self.send_account_already_exists_mail(address.email)
        else:
            super().send_confirmation_mail(request, emailconfirmation, signup)
            request.session[MAILED_TO] = address.email

    def send_account_already_exists_mail(self, email: str) -> None:
        super().send_account_already_exists_mail(email)
        self.request.session[MAILED_TO] = email

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> Any:
        """Wrong passwords count against the account, whether it was named by its username or its address."""
        if email := credentials.get("email"):
            owners: list[User] = filter_users_by_email(email, prefer_verified=True)
            if owners:
                earliest_owner = min(owners, key=lambda owner: owner.pk)
                credentials = {"username": earliest_owner.username}
        return super()._get_login_attempts_cache_key(request, **credentials)

    def is_reauthentication_required(self, *, app: str, **kwargs: Any) -> Any:
        """Staff go straight from signing in to setting up a second factor, so a fresh password is enough there."""
        since = time.time() - app_settings.REAUTHENTICATION_TIMEOUT
        steps = get_authentication_records(self.request, self.request.user)
        just_gave_password = any(step["method"] == "password" and step["at"] > since for step in steps)
        if app == "allauth.mfa" and just_gave_password:
            return False
        return super().is_reauthentication_required(app=app, **kwargs)

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        message = self.render_mail(template_prefix, email, {"email": email, **context})
        mail = Mail(user=context.get("user"), address=email, subject=message.subject, body=message.body)
        queue_all([mail])


class GitHubAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        """Keep only one of GitHub's addresses.

        allauth would take a second for an unconfirmed change of address, and refuse to set up a second factor.
        """
        primary_first = sorted(sociallogin.email_addresses, key=lambda address: not address.primary)
        sociallogin.email_addresses = primary_first[:1]

    def get_app(self, *args: Any, **kwargs: Any) -> SocialApp:
        try:
            return super().get_app(*args, **kwargs)
        except SocialApp.DoesNotExist:
            raise Http404("GitHub sign-in is not configured.") from None


class TwoFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    """Encrypts second factors under SECRET_KEY, so that a copy of the database alone cannot produce codes."""

    def encrypt(self, text: str) -> str:
        return _cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return _cipher().decrypt(encrypted_text).decode()
        except InvalidToken:
            raise Refusal("The index's secret key has changed. Ask an admin to remove your second factor.") from None


def _cipher() -> Fernet:
    key = salted_hmac("two-factor", "", algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(key))
