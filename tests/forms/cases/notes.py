"""Notes, replies, flags and reports, from members and from visitors."""

from unittest.mock import patch

from django.db import OperationalError

from attestations.models import Flag, Note, Report
from tests.forms.cases.case import Case, case, fewer, form_on, note_by, signed_in
from tests.forms.filling import fill, forms_on, submit
from tests.records import PASSWORD, make_run, make_user


@case("runs/<reference>/notes/new")
def post_a_note(browser):
    signed_in(browser)
    form = form_on(browser, make_run().get_absolute_url(), "/notes/new", type="environment_note", body="Mine")
    return Case(form, "Your note is posted.", Note.objects.count)


@case("runs/<reference>/notes/new")
def post_a_queried_note_anyway(browser):
    signed_in(browser)
    typed = {"type": "reproduced", "body": "Mine", "measured_ns": "9 ms", "gpu": "NVIDIA B200"}
    queried = form_on(browser, make_run().get_absolute_url(), "/notes/new", **typed).send(browser)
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
    form = form_on(browser, make_run().get_absolute_url(), "/report", category="other", body="Wrong")
    return Case(form, "Waiting for a moderator", Report.objects.count)


@case("notes/<int:pk>/reply")
def reply(browser):
    signed_in(browser)
    note = note_by(make_user("grace"))
    form = form_on(browser, f"/notes/{note.pk}/reply", body="So")
    return Case(form, "Your reply is posted.", Note.objects.count)


@case("notes/<int:pk>/edit")
def edit_a_note(browser):
    user = signed_in(browser)
    note = note_by(user)
    form = form_on(browser, f"/notes/{note.pk}/edit", type="environment_note", body="Better")
    return Case(form, "Your changes are saved.", user.spending_set.count)


@case("notes/<int:pk>/withdraw")
def withdraw_a_note(browser):
    note = note_by(signed_in(browser))
    form = form_on(browser, f"/notes/{note.pk}/withdraw")
    return Case(form, "Your note is withdrawn.", fewer(Note.objects.visible()))


@case("notes/<int:pk>/flag")
def flag_a_note(browser):
    signed_in(browser)
    note = note_by(make_user("grace"))
    form = form_on(browser, f"/notes/{note.pk}/flag", reason="Spam")
    return Case(form, "A moderator will look", Flag.objects.count)


def previewed(browser, url, to=""):
    form = form_on(browser, url, to, body="**Bold**", preview="1")
    return Case(form, "<strong>Bold</strong>", Note.objects.filter(body="**Bold**").count, effects=0)


@case("runs/<reference>/notes/new")
def preview_a_note(browser):
    signed_in(browser)
    return previewed(browser, make_run().get_absolute_url(), "/notes/new")


@case("notes/<int:pk>/reply")
def preview_a_reply(browser):
    note = note_by(signed_in(browser))
    return previewed(browser, f"/notes/{note.pk}/reply")


@case("notes/<int:pk>/edit")
def preview_an_edit(browser):
    note = note_by(signed_in(browser))
    return previewed(browser, f"/notes/{note.pk}/edit")


# A visitor's forms, which have no CSRF token


def drafts_in(browser):
    return lambda: len(browser.session.get("drafts", {}))


def kept_as_a_draft(browser, url, to="", **typed):
    form = form_on(browser, url, to, **typed)
    return Case(form, "<h1>Sign in</h1>", drafts_in(browser))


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
    note = note_by(make_user("grace"))
    return kept_as_a_draft(browser, f"/notes/{note.pk}/reply", body="So")


@case("notes/<int:pk>/reply")
def preview_a_reply_signed_out(browser):
    note = note_by(make_user("grace"))
    return previewed(browser, f"/notes/{note.pk}/reply")


@case("notes/<int:pk>/flag")
def draft_a_flag(browser):
    note = note_by(make_user("grace"))
    return kept_as_a_draft(browser, f"/notes/{note.pk}/flag", reason="Spam")


@case("runs/<reference>/notes/new")
def discard_a_draft(browser):
    make_user("ada")
    sign_in = draft_a_note(browser).form.send(browser, follow=True)
    form = fill(submit(browser, sign_in, login="ada", password=PASSWORD), discard="1")
    return Case(form, "Your draft is discarded.", drafts_in(browser), effects=-1)
