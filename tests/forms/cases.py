"""Every form outside the admin's decisions, filled in and ready to send."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from unittest.mock import patch

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, format_hotp_value, generate_totp_secret, hotp_value
from allauth.socialaccount.models import SocialAccount
from django.contrib.sessions.models import Session
from django.db import OperationalError

from accounts.mail import queue_mail
from accounts.models import ApiToken, Decision, Mail, User
from accounts.tokens import create_token
from attestations.models import Flag, Note, Report
from attestations.notes import post_attestation
from reruns.models import Rerun
from reruns.requesting import request_rerun
from runs.following import follow, tell_followers
from runs.models import Follow, Run
from submissions.models import Submission
from tests.forms.filling import Form, fill, forms_on, submit
from tests.mailbox import link_in, mail_to
from tests.records import PASSWORD, make_bundle, make_run, make_user
from tests.reruns.fleet import make_runner, publish_claim
from tests.submissions.drafts import make_submission, text_of

CASES = {}
NEW_PASSWORD = "another long phrase"
NEW_PASSWORDS = {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}


@dataclass
class Case:
    form: Form
    # Words on the page that follows, or in the address of another site that it leads to.
    says: str
    # Sending the form raises this by `effects`, which is 0 for a preview and -1 for a removal.
    count: Callable[[], int]
    effects: int = 1


def case(route):
    def register(prepare):
        CASES[prepare.__name__] = route, prepare
        return prepare

    return register


def signed_in(browser, **fields):
    user = make_user("ada", **fields)
    browser.force_login(user)
    return user


def reauthenticated(browser):
    user = signed_in(browser)
    submit(browser, "/accounts/reauthenticate/", password=PASSWORD)
    return user


def on(browser, url, to="", /, **typed):
    return fill(browser.get(url, follow=True), to, **typed)


def note_by(author):
    return post_attestation(run=make_run(), author=author, type="environment_note", body="A note")


def code_of(secret):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30))


def second_factor(user):
    secret = generate_totp_secret()
    TOTP.activate(user, secret)
    return secret


def fewer(rows):
    return lambda: -rows.all().count()


def sessions_signed_in():
    return sum("_auth_user_id" in session.get_decoded() for session in Session.objects.all())


def proofs_of_identity():
    return sum(len(each.get_decoded().get("account_authentication_methods", [])) for each in Session.objects.all())


# Notes and reports


@case("runs/<reference>/notes/new")
def post_a_note(browser):
    signed_in(browser)
    form = on(browser, make_run().get_absolute_url(), "/notes/new", type="environment_note", body="Mine")
    return Case(form, "Your note is posted.", Note.objects.count)


@case("runs/<reference>/notes/new")
def post_a_queried_note_anyway(browser):
    signed_in(browser)
    typed = {"type": "reproduced", "body": "Mine", "measured_ns": "9 ms", "gpu": "NVIDIA B200"}
    queried = on(browser, make_run().get_absolute_url(), "/notes/new", **typed).send(browser)
    [form] = [form for form in forms_on(queried) if "confirm" in form.names]
    form.values.update(typed, confirm="1")
    return Case(form, "Your note is posted.", Note.objects.count)


@case("runs/<reference>/notes/new")
def send_a_note_again_after_a_503(browser):
    typed = post_a_note(browser).form
    with patch("attestations.notes.lock_user", side_effect=OperationalError("database is locked")):
        handed_back = typed.send(browser)
    assert handed_back.status_code == 503
    [form] = forms_on(handed_back)
    return Case(form, "Your note is posted.", Note.objects.count)


@case("runs/<reference>/report")
def report_a_run(browser):
    signed_in(browser)
    form = on(browser, make_run().get_absolute_url(), "/report", category="other", body="Wrong")
    return Case(form, "Waiting for a moderator", Report.objects.count)


@case("notes/<int:pk>/reply")
def reply(browser):
    signed_in(browser)
    form = on(browser, f"/notes/{note_by(make_user('grace')).pk}/reply", body="So")
    return Case(form, "Your reply is posted.", Note.objects.count)


@case("notes/<int:pk>/edit")
def edit_a_note(browser):
    user = signed_in(browser)
    form = on(browser, f"/notes/{note_by(user).pk}/edit", type="environment_note", body="Better")
    return Case(form, "Your changes are saved.", user.spending_set.count)


@case("notes/<int:pk>/withdraw")
def withdraw_a_note(browser):
    form = on(browser, f"/notes/{note_by(signed_in(browser)).pk}/withdraw")
    return Case(form, "Your note is withdrawn.", fewer(Note.objects.visible()))


@case("notes/<int:pk>/flag")
def flag_a_note(browser):
    signed_in(browser)
    form = on(browser, f"/notes/{note_by(make_user('grace')).pk}/flag", reason="Spam")
    return Case(form, "A moderator will look", Flag.objects.count)


def previewed(browser, url, to=""):
    form = on(browser, url, to, body="**Bold**", preview="1")
    return Case(form, "<strong>Bold</strong>", Note.objects.filter(body="**Bold**").count, effects=0)


@case("runs/<reference>/notes/new")
def preview_a_note(browser):
    signed_in(browser)
    return previewed(browser, make_run().get_absolute_url(), "/notes/new")


@case("notes/<int:pk>/reply")
def preview_a_reply(browser):
    return previewed(browser, f"/notes/{note_by(signed_in(browser)).pk}/reply")


@case("notes/<int:pk>/edit")
def preview_an_edit(browser):
    return previewed(browser, f"/notes/{note_by(signed_in(browser)).pk}/edit")


# A visitor's forms, which have no CSRF token


def drafts_in(browser):
    return lambda: len(browser.session.get("drafts", {}))


def kept_as_a_draft(browser, url, to="", **typed):
    return Case(on(browser, url, to, **typed), "<h1>Sign in</h1>", drafts_in(browser))


@case("runs/<reference>/notes/new")
def preview_a_note_signed_out(browser):
    return previewed(browser, make_run().get_absolute_url(), "/notes/new")


@case("runs/<reference>/notes/new")
def draft_a_note(browser):
    return kept_as_a_draft(browser, make_run().get_absolute_url(), "/notes/new", body="Mine")


@case("runs/<reference>/report")
def draft_a_report(browser):
    return kept_as_a_draft(browser, make_run().get_absolute_url(), "/report", body="Wrong")


@case("notes/<int:pk>/reply")
def draft_a_reply(browser):
    return kept_as_a_draft(browser, f"/notes/{note_by(make_user('grace')).pk}/reply", body="So")


@case("notes/<int:pk>/reply")
def preview_a_reply_signed_out(browser):
    return previewed(browser, f"/notes/{note_by(make_user('grace')).pk}/reply")


@case("notes/<int:pk>/flag")
def draft_a_flag(browser):
    return kept_as_a_draft(browser, f"/notes/{note_by(make_user('grace')).pk}/flag", reason="Spam")


@case("runs/<reference>/notes/new")
def discard_a_draft(browser):
    make_user("ada")
    sign_in = draft_a_note(browser).form.send(browser, follow=True)
    form = fill(submit(browser, sign_in, login="ada", password=PASSWORD), discard="1")
    return Case(form, "Your draft is discarded.", drafts_in(browser), effects=-1)


def wish_to_follow(browser, target):
    form = on(browser, target.get_absolute_url(), follow="1")
    return Case(form, "<h1>Sign in</h1>", lambda: list(browser.session.values()).count(form.action))


@case("follow/run/<str:reference>")
def follow_a_run_signed_out(browser):
    return wish_to_follow(browser, make_run())


@case("follow/operation/<str:slug>")
def follow_an_operation_signed_out(browser):
    return wish_to_follow(browser, make_run().group.operation)


# Reruns and submissions


@case("runs/<uuid:run_id>/reruns")
def ask_for_a_rerun(browser):
    signed_in(browser)
    make_runner()
    return Case(on(browser, publish_claim().get_absolute_url(), "/reruns"), "Cancel my request", Rerun.objects.count)


@case("runs/<uuid:run_id>/reruns")
def join_a_rerun_request(browser):
    signed_in(browser)
    make_runner()
    rerun = request_rerun(run=publish_claim(), user=make_user("grace"))
    return Case(on(browser, rerun.run.get_absolute_url(), "/reruns"), "Cancel my request", rerun.requesters.count)


@case("reruns/<uuid:rerun_id>/withdraw")
def withdraw_a_rerun_request(browser):
    make_runner()
    rerun = request_rerun(run=publish_claim(), user=signed_in(browser))
    form = on(browser, rerun.run.get_absolute_url(), "/withdraw")
    return Case(form, "Request a rerun", fewer(Rerun.objects.open()))


@case("submit")
def preview_an_upload(browser):
    signed_in(browser)
    form = on(browser, "/submit", files=text_of(make_bundle()).encode())
    return Case(form, "1 run to publish", Submission.objects.count)


def previewed_draft(browser):
    preview_an_upload(browser).form.send(browser)
    return Submission.objects.get()


@case("submissions/<uuid:id>")
def preview_a_submission_again(browser):
    form = on(browser, previewed_draft(browser).get_absolute_url(), note="Mine")
    return Case(form, "1 run to publish", Submission.objects.filter(note="Mine").count)


@case("submissions/<uuid:id>")
def send_a_submission(browser):
    draft = previewed_draft(browser)
    form = on(browser, draft.get_absolute_url(), send="")
    return Case(form, "The decision comes by mail.", Submission.objects.filter(state="waiting").count)


@case("submissions/<uuid:id>/withdraw")
def discard_a_draft_submission(browser):
    draft = previewed_draft(browser)
    return Case(on(browser, draft.get_absolute_url(), "/withdraw"), "Submit results", fewer(Submission.objects))


@case("submissions/<uuid:id>/withdraw")
def withdraw_a_submission(browser):
    submission = make_submission(signed_in(browser), make_bundle())
    form = on(browser, submission.get_absolute_url(), "/withdraw")
    return Case(form, "Withdrawn", Submission.objects.filter(state="withdrawn").count)


@case("runs/<str:reference>/correct")
def retract_ones_own_run(browser):
    run = make_run(submitter=signed_in(browser))
    return Case(on(browser, f"/runs/{run.pk}/correct", reason="My timer"), "My timer", Decision.objects.count)


@case("runs/<str:reference>/correct")
def choose_a_successor(browser):
    user = signed_in(browser)
    old = make_run(submitter=user)
    new = make_run(ns=2_000_000, observed="2026-06-02T00:00:00Z", submitter=user)
    form = on(browser, f"/runs/{old.pk}/correct", by=new.pk)
    return Case(form, "Supersede it", Run.objects.exclude(superseded_by=None).count, effects=0)


@case("runs/<str:reference>/correct")
def supersede_ones_own_run(browser):
    form = fill(choose_a_successor(browser).form.send(browser), confirmed="true")
    return Case(form, "Superseded", Run.objects.exclude(superseded_by=None).count)


@case("runs/<str:reference>/correct")
def undo_ones_own_supersession(browser):
    superseding = supersede_ones_own_run(browser).form
    superseding.send(browser)
    form = on(browser, superseding.action, undo="true")
    return Case(form, 'data-standing="repeat', Run.objects.filter(superseded_by=None).count)


# The account page, and mail


@case("account/tokens")
def create_a_token(browser):
    signed_in(browser)
    return Case(on(browser, "/account", name="CI", scopes="attest"), 'id="secret">ki_', ApiToken.objects.count)


@case("account/tokens/<int:pk>/revoke")
def revoke_a_token(browser):
    create_token(user=signed_in(browser), name="CI", scopes=["attest"])
    return Case(on(browser, "/account", "/revoke"), "is revoked.", fewer(ApiToken.objects.filter(revoked_at=None)))


@case("account/mail")
def turn_mail_off(browser):
    signed_in(browser)
    return Case(on(browser, "/account", off=""), "Turn on", User.objects.filter(wants_mail=False).count)


@case("account/mail")
def turn_mail_on(browser):
    signed_in(browser, wants_mail=False)
    return Case(on(browser, "/account", on=""), "Turn off", User.objects.filter(wants_mail=True).count)


@case("account/delete")
def delete_the_account(browser):
    reauthenticated(browser)
    form = on(browser, "/account/delete", username="ada")
    return Case(form, "Your account is deleted.", User.objects.exclude(deleted_at=None).count)


@case("follow/run/<str:reference>")
def follow_a_run(browser):
    signed_in(browser)
    return Case(on(browser, make_run().get_absolute_url(), follow="1"), ">Unfollow<", Follow.objects.count)


@case("follow/operation/<str:slug>")
def follow_an_operation(browser):
    signed_in(browser)
    form = on(browser, make_run().group.operation.get_absolute_url(), follow="1")
    return Case(form, ">Unfollow<", Follow.objects.count)


def unfollowed(browser, target):
    follow(user=signed_in(browser), target=target)
    return Case(on(browser, target.get_absolute_url(), unfollow="1"), ">Follow<", fewer(Follow.objects))


@case("follow/run/<str:reference>")
def unfollow_a_run(browser):
    return unfollowed(browser, make_run())


@case("follow/operation/<str:slug>")
def unfollow_an_operation(browser):
    return unfollowed(browser, make_run().group.operation)


@case("unfollow/<str:signed>")
def unfollow_from_a_mail(browser):
    user, run = make_user("ada"), make_run()
    follow(user=user, target=run)
    tell_followers(run=run, subject="News", body="News")
    return Case(on(browser, link_in(*mail_to(user.email), "/unfollow/")), "Unsubscribed", fewer(Follow.objects))


@case("unsubscribe/<str:signed>")
def unsubscribe_from_a_mail(browser):
    user = make_user("ada")
    queue_mail(user=user, subject="News", body="News")
    form = on(browser, link_in(*mail_to(user.email)))
    return Case(form, "Unsubscribed", User.objects.filter(wants_mail=False).count)


# Signing up and in


def sign_up_form(browser):
    return on(browser, "/accounts/signup/", username="grace", email="grace@example.org", password1=PASSWORD)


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
    return Case(on(browser, link_in(*mail_to("grace@example.org"))), "Typed beforehand", sessions_signed_in)


@case("accounts/login/")
def sign_in(browser):
    make_user("ada")
    return Case(on(browser, "/accounts/login/", login="ada", password=PASSWORD), "signed in as ada", sessions_signed_in)


@case("accounts/logout/")
def sign_out(browser):
    signed_in(browser)
    return Case(on(browser, "/account", "/logout/"), "You have signed out.", fewer(Session.objects))


@case("accounts/password/reset/")
def ask_for_a_password_reset(browser):
    form = on(browser, "/accounts/password/reset/", email=make_user("ada").email)
    return Case(form, "If that address has an account", Mail.objects.count)


@case("accounts/password/reset/key/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$")
def reset_the_password(browser):
    submit(browser, "/accounts/password/reset/", email=make_user("ada").email)
    form = on(browser, link_in(*mail_to("ada@example.org"), "/key/"), **NEW_PASSWORDS)
    return Case(form, "Password successfully changed.", Mail.objects.count)


@case("accounts/password/change/")
def change_the_password(browser):
    signed_in(browser)
    form = on(browser, "/accounts/password/change/", oldpassword=PASSWORD, **NEW_PASSWORDS)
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
    submit(browser, submit(browser, "/accounts/reauthenticate/code/"), code=emailed_code(user))
    form = on(browser, "/accounts/password/set/", **NEW_PASSWORDS)
    return Case(form, "Password successfully set.", Mail.objects.count)


@case("accounts/email/")
def change_the_address(browser):
    reauthenticated(browser)
    form = on(browser, "/accounts/email/", email="new@example.org", action_add="")
    return Case(form, "We sent a link to new@example.org.", EmailAddress.objects.count)


@case("accounts/email/")
def cancel_a_change_of_address(browser):
    EmailAddress.objects.create(user=reauthenticated(browser), email="new@example.org")
    return Case(on(browser, "/accounts/email/", action_remove=""), "Removed email", fewer(EmailAddress.objects))


@case("accounts/email/")
def send_the_link_to_a_new_address_again(browser):
    EmailAddress.objects.create(user=reauthenticated(browser), email="new@example.org")
    return Case(
        on(browser, "/accounts/email/", action_send=""), "We sent a link to new@example.org.", Mail.objects.count
    )


@case("accounts/reauthenticate/")
def give_the_password_again(browser):
    signed_in(browser)
    return Case(on(browser, "/account/delete", password=PASSWORD), "Type ada to confirm", proofs_of_identity)


@case("accounts/reauthenticate/code/")
def ask_for_a_code_by_mail(browser):
    without_a_password(browser)
    return Case(on(browser, "/account/delete"), 'name="code"', Mail.objects.count)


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
    form = on(browser, "/accounts/2fa/totp/deactivate/")
    return Case(form, "Authenticator app deactivated.", fewer(Authenticator.objects))


@case("accounts/2fa/recovery-codes/generate/")
def generate_recovery_codes(browser):
    user = reauthenticated(browser)
    second_factor(user)
    RecoveryCodes.activate(user)
    return Case(on(browser, "/accounts/2fa/recovery-codes/generate/"), "has been generated.", Mail.objects.count)


@case("accounts/2fa/authenticate/")
def sign_in_with_a_code(browser):
    secret = second_factor(make_user("ada"))
    asked = submit(browser, "/accounts/login/", login="ada", password=PASSWORD)
    return Case(fill(asked, code=code_of(secret)), "signed in as ada", sessions_signed_in)


@case("accounts/logout/")
def give_up_signing_in_with_a_code(browser):
    second_factor(make_user("ada"))
    asked = submit(browser, "/accounts/login/", login="ada", password=PASSWORD)
    return Case(
        fill(asked, "/logout/"), "<h1>Sign in</h1>", lambda: int("account_login" in browser.session), effects=-1
    )


@case("accounts/2fa/reauthenticate/")
def give_a_code_again(browser):
    secret = second_factor(signed_in(browser))
    form = on(browser, "/accounts/2fa/reauthenticate/?next=/account/delete", code=code_of(secret))
    return Case(form, "Type ada to confirm", proofs_of_identity)


# GitHub


@case("accounts/github/login/")
def go_to_github(browser):
    return Case(on(browser, "/accounts/login/", "/github/login/"), "/login/oauth/authorize", Session.objects.count)


@case("accounts/3rdparty/signup/")
def finish_signing_up_with_github(browser):
    browser.github.addresses.clear()
    form = fill(browser.github.sign_in(browser), email="octo@example.org")
    return Case(form, "octo@example.org", SocialAccount.objects.count)


@case("accounts/3rdparty/")
def disconnect_github(browser):
    account = SocialAccount.objects.create(user=reauthenticated(browser), provider="github", uid="7")
    form = on(browser, "/accounts/3rdparty/", account=account.pk)
    return Case(form, "has been disconnected.", fewer(SocialAccount.objects))


# The admin, apart from its decisions


@case("admin/reruns/runner/add/")
def register_a_runner(browser):
    signed_in(browser, is_staff=True, is_superuser=True)
    typed = {"name": "box", "operator": "Lab", "public_key": "ab" * 32, "hardware": "nvidia-h200", "reason": "Ours"}
    return Case(on(browser, "/admin/reruns/runner/add/", **typed), "Revoke", Decision.objects.count)
