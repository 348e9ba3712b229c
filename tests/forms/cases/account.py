"""The account page: tokens, mail and deletion."""

from accounts.mail import queue_mail
from accounts.models import ApiToken, User
from accounts.tokens import create_token
from tests.forms.cases.case import Case, case, fewer, form_on, reauthenticated, signed_in
from tests.mailbox import link_in, mail_to
from tests.records import make_user


@case("account/tokens")
def create_a_token(browser):
    signed_in(browser)
    form = form_on(browser, "/account", name="CI", scopes="attest")
    return Case(form, 'id="secret">ki_', ApiToken.objects.count)


@case("account/tokens/<int:pk>/revoke")
def revoke_a_token(browser):
    create_token(user=signed_in(browser), name="CI", scopes=["attest"])
    form = form_on(browser, "/account", "/revoke")
    return Case(form, "is revoked.", fewer(ApiToken.objects.filter(revoked_at=None)))


@case("account/mail")
def turn_mail_off(browser):
    signed_in(browser)
    form = form_on(browser, "/account", off="")
    return Case(form, "Turn on", User.objects.filter(wants_mail=False).count)


@case("account/mail")
def turn_mail_on(browser):
    signed_in(browser, wants_mail=False)
    form = form_on(browser, "/account", on="")
    return Case(form, "Turn off", User.objects.filter(wants_mail=True).count)


@case("account/delete")
def delete_the_account(browser):
    reauthenticated(browser)
    form = form_on(browser, "/account/delete", username="ada")
    return Case(form, "Your account is deleted.", User.objects.exclude(deleted_at=None).count)


@case("unsubscribe/<str:signed>")
def unsubscribe_from_a_mail(browser):
    user = make_user("ada")
    queue_mail(user=user, subject="News", body="News")
    [message] = mail_to(user.email)
    form = form_on(browser, link_in(message))
    return Case(form, "Unsubscribed", User.objects.filter(wants_mail=False).count)
