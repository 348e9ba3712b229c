"""Signing up and in: passwords, addresses, the second factor and GitHub."""

import re
import time

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from allauth.socialaccount.models import SocialAccount
from django.contrib.sessions.models import Session

from accounts.models import Mail, User
from tests.forms.cases.case import Case, case, fewer, form_on, reauthenticated, second_factor, signed_in
from tests.forms.filling import fill, submit
from tests.mailbox import link_in, mail_to
from tests.records import PASSWORD, make_run, make_user

NEW_PASSWORD = "another long phrase"
NEW_PASSWORDS = {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}


def code_of(secret):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30))


def sessions_signed_in():
    return sum("_auth_user_id" in session.get_decoded() for session in Session.objects.all())


def proofs_of_identity():
    sessions = [session.get_decoded() for session in Session.objects.all()]
    return sum(len(session.get("account_authentication_methods", [])) for session in sessions)


# Signing up and in


def sign_up_form(browser):
    return form_on(browser, "/accounts/signup/", username="grace", email="grace@example.org", password1=PASSWORD)


@case("accounts/signup/")
def sign_up(browser):
    return Case(sign_up_form(browser), "grace@example.org", User.objects.count)


@case("accounts/confirm-email/")
def correct_the_address_of_a_sign_up(browser):
    form = fill(sign_up_form(browser).send(browser, follow=True), email="hopper@example.org")
    return Case(form, "We sent a mail to <b>hopper@example.org", Mail.objects.count)


@case(r"accounts/confirm-email/(?P<key>[-:\w]+)/$")
def confirm_a_sign_up(browser):
    submit(browser, make_run().get_absolute_url(), "/notes/new", body="Typed beforehand")
    sign_up_form(browser).send(browser)
    [message] = mail_to("grace@example.org")
    form = form_on(browser, link_in(message))
    return Case(form, "Typed beforehand", sessions_signed_in)


@case("accounts/login/")
def sign_in(browser):
    make_user("ada")
    form = form_on(browser, "/accounts/login/", login="ada", password=PASSWORD)
    return Case(form, "signed in as ada", sessions_signed_in)


@case("accounts/logout/")
def sign_out(browser):
    signed_in(browser)
    form = form_on(browser, "/account", "/logout/")
    return Case(form, "You have signed out.", fewer(Session.objects))


@case("accounts/password/reset/")
def ask_for_a_password_reset(browser):
    form = form_on(browser, "/accounts/password/reset/", email=make_user("ada").email)
    return Case(form, "If that address has an account", Mail.objects.count)


@case("accounts/password/reset/key/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$")
def reset_the_password(browser):
    submit(browser, "/accounts/password/reset/", email=make_user("ada").email)
    [message] = mail_to("ada@example.org")
    form = form_on(browser, link_in(message, "/key/"), **NEW_PASSWORDS)
    return Case(form, "Password successfully changed.", Mail.objects.count)


@case("accounts/password/change/")
def change_the_password(browser):
    signed_in(browser)
    form = form_on(browser, "/accounts/password/change/", oldpassword=PASSWORD, **NEW_PASSWORDS)
    return Case(form, "Password successfully changed.", Mail.objects.count)


def without_a_password(browser):
    user = make_user("ada")
    user.set_unusable_password()
    user.save()
    browser.force_login(user)
    return user


def emailed_code(user):
    return re.search(r"^[A-Z0-9-]{6,}$", mail_to(user.email)[-1].body, re.MULTILINE)[0]


@case("accounts/password/set/")
def set_a_first_password(browser):
    user = without_a_password(browser)
    asked = submit(browser, "/accounts/reauthenticate/code/")
    submit(browser, asked, code=emailed_code(user))
    form = form_on(browser, "/accounts/password/set/", **NEW_PASSWORDS)
    return Case(form, "Password successfully set.", Mail.objects.count)


@case("accounts/email/")
def change_the_address(browser):
    reauthenticated(browser)
    form = form_on(browser, "/accounts/email/", email="new@example.org", action_add="")
    return Case(form, "We sent a link to new@example.org.", EmailAddress.objects.count)


@case("accounts/email/")
def cancel_a_change_of_address(browser):
    EmailAddress.objects.create(user=reauthenticated(browser), email="new@example.org")
    form = form_on(browser, "/accounts/email/", action_remove="")
    return Case(form, "Removed email", fewer(EmailAddress.objects))


@case("accounts/email/")
def send_the_link_to_a_new_address_again(browser):
    EmailAddress.objects.create(user=reauthenticated(browser), email="new@example.org")
    form = form_on(browser, "/accounts/email/", action_send="")
    return Case(form, "We sent a link to new@example.org.", Mail.objects.count)


@case("accounts/reauthenticate/")
def give_the_password_again(browser):
    signed_in(browser)
    form = form_on(browser, "/account/delete", password=PASSWORD)
    return Case(form, "Type ada to confirm", proofs_of_identity)


@case("accounts/reauthenticate/code/")
def ask_for_a_code_by_mail(browser):
    without_a_password(browser)
    form = form_on(browser, "/account/delete")
    return Case(form, 'name="code"', Mail.objects.count)


@case("accounts/reauthenticate/code/confirm/")
def give_the_mailed_code(browser):
    user = without_a_password(browser)
    form = fill(submit(browser, "/account/delete"), code=emailed_code(user))
    return Case(form, "Type ada to confirm", proofs_of_identity)


# The second factor


@case("accounts/2fa/totp/activate/")
def turn_two_factor_on(browser):
    reauthenticated(browser)
    page = browser.get("/accounts/2fa/totp/activate/")
    form = fill(page, code=code_of(page.context["form"].secret))
    return Case(form, "Authenticator app activated.", Authenticator.objects.filter(type="totp").count)


@case("accounts/2fa/totp/deactivate/")
def turn_two_factor_off(browser):
    second_factor(reauthenticated(browser))
    form = form_on(browser, "/accounts/2fa/totp/deactivate/")
    return Case(form, "Authenticator app deactivated.", fewer(Authenticator.objects))


@case("accounts/2fa/recovery-codes/generate/")
def generate_recovery_codes(browser):
    user = reauthenticated(browser)
    second_factor(user)
    RecoveryCodes.activate(user)
    form = form_on(browser, "/accounts/2fa/recovery-codes/generate/")
    return Case(form, "has been generated.", Mail.objects.count)


@case("accounts/2fa/authenticate/")
def sign_in_with_a_code(browser):
    secret = second_factor(make_user("ada"))
    asked = submit(browser, "/accounts/login/", login="ada", password=PASSWORD)
    form = fill(asked, code=code_of(secret))
    return Case(form, "signed in as ada", sessions_signed_in)


@case("accounts/logout/")
def give_up_signing_in_with_a_code(browser):
    second_factor(make_user("ada"))
    asked = submit(browser, "/accounts/login/", login="ada", password=PASSWORD)
    form = fill(asked, "/logout/")
    return Case(form, "<h1>Sign in</h1>", lambda: int("account_login" in browser.session), effects=-1)


@case("accounts/2fa/reauthenticate/")
def give_a_code_again(browser):
    secret = second_factor(signed_in(browser))
    form = form_on(browser, "/accounts/2fa/reauthenticate/?next=/account/delete", code=code_of(secret))
    return Case(form, "Type ada to confirm", proofs_of_identity)


# GitHub


@case("accounts/github/login/")
def go_to_github(browser):
    form = form_on(browser, "/accounts/login/", "/github/login/")
    return Case(form, "/login/oauth/authorize", Session.objects.count)


@case("accounts/3rdparty/signup/")
def finish_signing_up_with_github(browser):
    browser.github.addresses.clear()
    form = fill(browser.github.sign_in(browser), email="octo@example.org")
    return Case(form, "octo@example.org", SocialAccount.objects.count)


@case("accounts/3rdparty/")
def disconnect_github(browser):
    account = SocialAccount.objects.create(user=reauthenticated(browser), provider="github", uid="7")
    form = form_on(browser, "/accounts/3rdparty/", account=account.pk)
    return Case(form, "has been disconnected.", fewer(SocialAccount.objects))
