import re

import pytest
from django.contrib.auth import get_user
from django.core.cache import cache
from django.test import Client
from django.utils import timezone

from accounts.models import User
from accounts.signup import TIME_TO_CONFIRM
from accounts.tasks import tidy
from accounts.tokens import create_token
from people.personal_data import delete_account
from tests.forms.filling import new_browser, submit
from tests.mailbox import link_in, mail_to
from tests.records import PASSWORD, make_user

pytestmark = pytest.mark.django_db
NEXT = "/runs/some-run?draft=1&a=b#notes"


def sign_up(client, username="grace", email="grace@example.org", **more):
    return client.post("/accounts/signup/", {"username": username, "email": email, "password1": PASSWORD, **more})


def sign_in(client, login="ada", password=PASSWORD, url="/accounts/login/", **headers):
    return client.post(url, {"login": login, "password": password}, headers=headers)


def test_nobody_is_signed_in_before_confirming_their_address(client):
    assert sign_up(client).url == "/accounts/confirm-email/"
    assert sign_in(client, "grace").url == "/accounts/confirm-email/"
    assert get_user(client).is_anonymous


def test_confirming_signs_in_and_returns_to_what_was_typed(client):
    session = client.session
    session["draft"] = "half a note"
    session.save()
    sign_up(client, next=NEXT)
    assert client.post(link_in(*mail_to("grace@example.org"))).url == NEXT
    assert get_user(client).username == "grace"
    assert client.session["draft"] == "half a note"


@pytest.mark.parametrize("late", [True, False], ids=["late", "in another browser"])
def test_a_link_that_cannot_sign_in_still_leads_back(client, settings, late):
    sign_up(client, next=NEXT)
    if late:
        settings.ACCOUNT_LOGIN_TIMEOUT = -1
    else:
        client = Client()
    onward = client.post(link_in(*mail_to("grace@example.org"))).url
    assert get_user(client).is_anonymous
    settings.ACCOUNT_LOGIN_TIMEOUT = 900
    assert sign_in(client, "grace", url=onward).url == NEXT


def test_next_never_leaves_the_site(client):
    sign_up(client, next="https://elsewhere.invalid/")
    link = link_in(*mail_to("grace@example.org"))
    assert "elsewhere" not in link
    assert client.get(client.post(link).url).url == "/"


def test_signing_up_does_not_reveal_a_registered_address(user):
    def shown(page, email):
        return re.sub(r'"csrfmiddlewaretoken" value="\w+"', "", page.text).replace(email, "")

    def seen(username, email):
        client = Client()
        first = shown(client.get(sign_up(client, username, email).url), email)
        again = sign_up(Client(), username, "another@example.org").context["form"].errors
        cache.clear()
        return first, again, shown((client := Client()).get(sign_in(client, username).url), email)

    assert seen("one", user.email) == seen("two", "new@example.org")
    assert User.objects.filter(email=user.email).count() == 1
    assert "already exists" in mail_to(user.email)[0].body


def test_a_sign_up_that_is_not_confirmed_in_time_frees_its_name_and_address(user, admin):
    admin.emailaddress_set.update(verified=False)
    delete_account(user=(deleted := make_user("gone")))
    sign_up(Client(), "late", "late@example.org")
    sign_up(Client(), "again", user.email)
    User.objects.update(date_joined=timezone.now() - TIME_TO_CONFIRM)
    sign_up(Client(), "recent", "recent@example.org")
    tidy()
    assert {each.username for each in User.objects.all()} == {"ada", "root", f"deleted-{deleted.pk}", "recent"}
    sign_up(Client(), "late", "late@example.org")
    assert User.objects.get(username="late").email == "late@example.org"


@pytest.mark.parametrize(
    "name", ["ADA", "аda", "a/b", "..", "a@b.org", "<b>", "Deleted-7", "Moderator", "x" * 40, "a\0"]
)
def test_a_name_that_could_mislead_is_refused(client, user, name):
    assert "username" in sign_up(client, name).context["form"].errors


def test_a_forgotten_password_is_reset_by_mail(client, user):
    client.post("/accounts/password/reset/", {"email": user.email})
    form = client.get(link_in(*mail_to(user.email), "/key/")).url
    client.post(form, {"password1": "another long phrase", "password2": "another long phrase"})
    assert sign_in(client, user.email, "another long phrase").url == "/"


def test_without_next_signing_in_resumes_a_half_typed_post(client, user):
    session = client.session
    session["resume_url"] = NEXT
    session.save()
    assert sign_in(client).url == NEXT


def test_changing_the_address_takes_the_password_and_a_confirmation(client, user):
    client.force_login(user)
    asked = client.post("/accounts/email/", {"email": "new@example.org", "action_add": ""})
    client.post(asked.url, {"password": PASSWORD})
    assert get_user(client).email == "ada@example.org"
    client.post(link_in(*mail_to("new@example.org")))
    assert get_user(client).email == "new@example.org"
    assert mail_to("ada@example.org")
    client.post("/accounts/email/", {"email": "new@example.org", "action_remove": ""})
    assert get_user(client).email == "new@example.org"


def test_guessing_a_password_is_stopped(user):
    for _ in range(5):
        sign_in(Client(), password="a wrong guess")
    assert "Too many failed" in sign_in(Client()).text


def test_behind_a_proxy_each_visitor_has_a_limit_of_their_own(settings):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1
    settings.ACCOUNT_RATE_LIMITS = {"login": "1/m/ip"}
    assert sign_in(Client(), x_forwarded_for="192.0.2.1").status_code == 200
    refused = sign_in(Client(), x_forwarded_for="192.0.2.99, 192.0.2.1")
    assert (refused.status_code, "Wait a minute" in refused.text) == (429, True)
    assert sign_in(Client(), x_forwarded_for="192.0.2.2").status_code == 200


def test_wrong_passwords_count_against_the_account_by_name_and_address_alike(user):
    for login in ("ada", "ADA@example.org", "Ada", "ada@example.org", "ada"):
        sign_in(Client(), login, "a wrong guess")
    assert ["Too many failed" in sign_in(Client(), login).text for login in ("ada", user.email)] == [True, True]


def reset_password(client, user):
    client.post("/accounts/password/reset/", {"email": user.email})
    form = client.get(link_in(*mail_to(user.email), "/key/")).url
    return client.post(form, {"password1": "another long phrase", "password2": "another long phrase"}, follow=True)


def test_a_password_reset_lifts_the_block(client, user):
    for _ in range(5):
        sign_in(Client(), password="a wrong guess")
    assert "Too many failed" in sign_in(Client()).text
    reset_password(client, user)
    sign_in(client, password="another long phrase")
    assert get_user(client) == user


def test_a_password_reset_revokes_the_accounts_tokens_and_says_so(client, user, admin):
    def accepted(token):
        reply = Client().post("/api/v1/submissions", headers={"Authorization": f"Bearer {token}"})
        return reply.status_code != 401

    tokens = [create_token(user=owner, name="CI", scopes=["submit"]) for owner in (user, admin)]
    done = reset_password(client, user)
    assert [accepted(token) for token in tokens] == [False, True]
    assert "API tokens that you had are revoked" in done.text
    assert "API tokens are revoked" in mail_to(user.email)[-1].body


def test_a_mistyped_address_is_corrected_where_the_mail_is_awaited_and_its_link_stops_working():
    browser = new_browser()
    typed = {"username": "grace", "email": "grace@exmaple.org", "password1": PASSWORD}
    waiting = submit(browser, "/accounts/signup/?next=/account", **typed)
    assert "We sent a mail to <b>grace@example.org" in submit(browser, waiting, email="grace@example.org").text
    assert Client().post(link_in(*mail_to("grace@exmaple.org"))).status_code == 404
    assert submit(browser, link_in(*mail_to("grace@example.org"))).redirect_chain[-1][0] == "/account"
    assert get_user(browser).email == "grace@example.org"


def test_a_mistyped_address_is_corrected_later_by_signing_in():
    sign_up(Client(), email="grace@exmaple.org")
    browser = new_browser()
    submit(browser, submit(browser, "/accounts/login/", login="grace", password=PASSWORD), email="grace@example.org")
    assert [each.email for each in User.objects.get().emailaddress_set.all()] == ["grace@example.org"]


def test_signing_up_again_corrects_the_address_but_only_in_the_same_browser(client):
    sign_up(client, email="grace@exmaple.org")
    assert "sign in to correct the address" in sign_up(Client(), email="thief@example.org").text
    assert sign_up(client).status_code == 302
    client.post(link_in(*mail_to("grace@example.org")))
    assert (get_user(client).username, User.objects.count()) == ("grace", 1)


def test_a_password_alone_cannot_replace_the_address_of_a_confirmed_account(client, user):
    user.emailaddress_set.update(verified=False)
    User.objects.update(last_login=timezone.now())
    client.post(sign_in(client).url, {"email": "thief@example.org"})
    sign_up(Client(), "ada", "thief@example.org")
    assert not mail_to("thief@example.org")


def test_check_your_mail_is_said_only_when_mail_was_sent(client, user):
    def told_to_check(answer):
        return "Check your mail" in client.get(answer.url).text

    assert told_to_check(sign_up(client))
    assert not told_to_check(sign_in(client, "grace"))
    assert len(mail_to("grace@example.org")) == 1
    assert "Check your mail" not in Client().get("/accounts/confirm-email/").text
    assert not told_to_check(client.post("/accounts/password/reset/", {"email": "nobody@example.org"}))


def test_a_sign_up_with_a_registered_address_is_mailed_again_but_never_a_link_to_confirm(client, user):
    sign_up(client, email=user.email)
    cache.clear()
    assert "Check your mail" in client.get(sign_in(client, "grace").url).text
    assert ["already exists" in message.body for message in mail_to(user.email)] == [True, True]


def test_an_unconfirmed_sign_up_does_not_keep_an_address_from_its_owner(client):
    sign_up(Client(), "mistaken")
    cache.clear()
    sign_up(client)
    client.post(link_in(mail_to("grace@example.org")[-1], "/confirm-email/"))
    assert (get_user(client).username, get_user(client).email) == ("grace", "grace@example.org")


def test_an_admin_who_was_made_with_no_address_gives_one_at_the_first_sign_in(db):
    User.objects.create_superuser("root", email="", password=PASSWORD)
    browser = new_browser()
    asked = submit(browser, "/admin/", login="root", password=PASSWORD)
    submit(browser, asked, email="root@example.org")
    assert "What waits" in submit(browser, link_in(*mail_to("root@example.org"))).text
