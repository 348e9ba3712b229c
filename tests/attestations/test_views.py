import pytest
from django.test import Client

from accounts.limits import PER_HOUR
from attestations.models import Note, Report
from attestations.note_triage import hide_note
from attestations.notes import post_attestation, post_reply, withdraw_note
from attestations.reports import file_report
from attestations.templatetags.attestation_tags import notes_section, report_form
from attestations.threads import THREADS_A_PAGE
from attestations.triage import investigate_report
from tests.records import PASSWORD, make_run

HTMX = {"HX-Request": "true"}
NOTE = {"type": "reproduced", "body": "Half an hour’s typing", "measured_ns": "8.1 us", "gpu": "B200"}
REPORT = {"category": "incorrect_result", "body": "Half an hour’s typing"}
FORMS = pytest.mark.parametrize(("path", "typed", "model"), [("notes/new", NOTE, Note), ("report", REPORT, Report)])


@pytest.fixture
def note(run, user):
    return post_attestation(run=run, author=user, type="reproduced", body="First", measured_ns=8123)


def test_the_anonymous_page_offers_both_forms_and_sets_no_cookie(client, run):
    page = client.get(run.get_absolute_url())
    for words in ("No attestations yet.", "Add a reproduction or note", "Report an issue with this run"):
        assert words in page.text
    assert not page.cookies
    assert page["ETag"]


def test_a_note_shows_on_the_next_view_against_the_claim(signed_in, run):
    Client().get(run.get_absolute_url())
    posted = signed_in.post(f"/runs/{run.pk}/notes/new", NOTE)
    assert posted.url == f"/runs/{run.pk}#note-{Note.objects.get().pk}"
    page = Client().get(run.get_absolute_url()).text
    for words in ("<b>1 person</b> reproduced it", "8.10 µs", "1.01× the claim", NOTE["body"]):
        assert words in page


def test_a_note_leaves_other_pages_in_the_cache(signed_in, run, django_assert_num_queries):
    elsewhere = make_run("another").get_absolute_url()
    Client().get(elsewhere)
    signed_in.post(f"/runs/{run.pk}/notes/new", NOTE)
    with django_assert_num_queries(1):
        Client().get(elsewhere)


@pytest.mark.parametrize("headers", [{}, HTMX], ids=["page", "in place"])
@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"measured_ns": "8.1"}, "Give the time a unit"),
        ({"evidence_url": "http://example.org"}, "starts with https://"),
        ({"evidence_url": "javascript:alert(1)"}, "starts with https://"),
        ({"type": "verified"}, "valid choice"),
        ({"gpu": "B200\x00"}, "Null characters"),
        ({"body": NOTE["body"] + "!" * 5000}, "The limit is 5,000 characters"),
        ({"gpu": "H200"}, "Post anyway"),
    ],
)
def test_a_refused_note_comes_back_with_the_cause_and_the_text(signed_in, run, headers, wrong, cause):
    reply = signed_in.post(f"/runs/{run.pk}/notes/new", NOTE | wrong, headers=headers)
    assert reply.status_code in (409, 422)
    assert cause in reply.text
    assert NOTE["body"] in reply.text
    assert ("<html" in reply.text) != bool(headers)
    assert not Note.objects.exists()


@FORMS
def test_the_limit_says_when_to_retry_and_keeps_the_text(signed_in, run, monkeypatch, path, typed, model):
    monkeypatch.setitem(PER_HOUR, str(model._meta.verbose_name_plural), 1)
    signed_in.post(f"/runs/{run.pk}/{path}", typed | {"body": "First"})
    reply = signed_in.post(f"/runs/{run.pk}/{path}", typed, headers=HTMX)
    assert (reply.status_code, int(reply["Retry-After"]) > 3000) == (429, True)
    assert "Try again in 60 minutes" in reply.text
    assert typed["body"] in reply.text


@FORMS
def test_what_a_visitor_typed_waits_through_signing_in_and_is_posted_only_by_them(
    client, run, user, path, typed, model
):
    url = f"/runs/{run.pk}/{path}"
    sign_in = client.post(url, typed, headers=HTMX)["HX-Redirect"]
    assert sign_in.startswith(f"/accounts/login/?next={url}")
    resumed = client.post(sign_in, {"login": "ada", "password": PASSWORD}, follow=True)
    assert typed["body"] in resumed.text
    assert typed["body"] in client.get(run.get_absolute_url()).text
    assert typed["body"] not in Client().get(run.get_absolute_url()).text
    assert not model.objects.exists()
    client.post(url, typed)
    assert model.objects.count() == 1
    assert "not posted yet" not in client.get(run.get_absolute_url()).text


@pytest.mark.parametrize(
    "path",
    [
        "runs/{run}/notes/new",
        "runs/{run}/report",
        *(f"notes/{{note}}/{x}" for x in ("reply", "edit", "withdraw", "flag")),
    ],
)
def test_without_a_csrf_token_a_form_is_only_shown_again(run, note, user, path):
    client = Client(enforce_csrf_checks=True)
    client.force_login(user)
    before = list(Note.objects.values())
    reply = client.post("/" + path.format(run=run.pk, note=note.pk), NOTE | REPORT | {"reason": "Spam"})
    assert (reply.status_code, "not posted yet" in reply.text) == (403, True)
    assert (list(Note.objects.values()), Report.objects.count()) == (before, 0)


def test_another_site_cannot_plant_a_draft(client, run):
    reply = client.post(f"/runs/{run.pk}/notes/new", NOTE, headers={"Origin": "https://example.org"})
    assert (reply.status_code, dict(reply.cookies)) == (403, {})


def test_a_preview_posts_nothing_and_needs_no_account(client, run):
    reply = client.post(f"/runs/{run.pk}/notes/new", {"body": "**So**", "preview": "1"}, headers=HTMX)
    assert "<strong>So</strong>" in reply.text
    assert "errorlist" not in reply.text
    assert not Note.objects.exists()


def test_editing_offers_the_exact_time_and_marks_the_note(signed_in, run, note):
    assert 'value="8.123 us"' in signed_in.get(f"/notes/{note.pk}/edit").text
    page = signed_in.post(f"/notes/{note.pk}/edit", NOTE, follow=True).text
    assert NOTE["body"] in page
    assert "<span>edited" in page


def test_an_edit_cannot_part_a_time_from_its_samples(signed_in, run, user):
    note = post_attestation(run=run, author=user, type="reproduced", body="First", measured_ns=8123, samples_ns=[8123])
    signed_in.post(f"/notes/{note.pk}/edit", NOTE)
    assert Note.objects.values_list("body", "measured_ns").get() == (NOTE["body"], 8123)


@pytest.mark.parametrize("action", ["edit", "withdraw"])
def test_another_member_cannot_change_a_note(client, note, other, action):
    client.force_login(other)
    before = list(Note.objects.values())
    assert client.post(f"/notes/{note.pk}/{action}", NOTE).status_code == 403
    assert list(Note.objects.values()) == before


def test_a_withdrawn_note_leaves_its_replies_and_refuses_more_without_losing_them(signed_in, run, note, user, other):
    post_reply(parent=note, author=other, body="An answer")
    page = signed_in.post(f"/notes/{note.pk}/withdraw", follow=True).text
    assert ("First" in page, "This note was withdrawn." in page, "An answer" in page) == (False, True, True)
    late = signed_in.post(f"/notes/{note.pk}/reply", {"body": "Too late"})
    assert (late.status_code, "Too late" in late.text) == (409, True)


def test_no_address_gives_a_hidden_note_away(client, run, user, moderator):
    secret = {"body": "secret", "gpu": "secret", "evidence_url": "https://example.org/secret", "samples_ns": [1]}
    note = post_attestation(run=run, author=user, type="environment_note", **secret)
    hide_note(note=note, actor=moderator, reason="Private")
    for action in ("", "/samples.json", "/reply", "/edit", "/withdraw", "/flag"):
        assert "secret" not in client.get(f"/notes/{note.pk}{action}", follow=True).text
        assert "secret" not in client.post(f"/notes/{note.pk}{action}", {"body": "x", "preview": "1"}).text


def test_notes_are_paged_and_a_link_finds_its_page(client, run, note, user, other):
    for number in range(THREADS_A_PAGE):
        assert client.get(note.get_absolute_url()).url == f"/runs/{run.pk}#note-{note.pk}"
        post_attestation(run=run, author=other, type="environment_note", body=str(number))
    older, _, anchor = client.get(note.get_absolute_url()).url.partition("#")
    first_page = client.get(run.get_absolute_url()).text
    assert (older in first_page, "<p>First" in first_page, anchor) == (True, False, f"note-{note.pk}")
    assert "<p>First" in client.get(older).text
    assert [client.get(f"/runs/{run.pk}/notes?notes={bad}").status_code for bad in ("x", "9" * 30)] == [400, 400]


def test_the_section_takes_a_fixed_number_of_queries(client, run, user, other, django_assert_num_queries):
    context = {"request": client.get(run.get_absolute_url()).wsgi_request}

    def draw():
        return notes_section(context, run), report_form(context, run)

    with django_assert_num_queries(1):
        draw()
    for number in range(THREADS_A_PAGE + 1):
        note = post_attestation(run=run, author=user, type="reproduced", body=str(number), samples_ns=[8000])
        post_reply(parent=note, author=other, body="So")
    withdraw_note(note=note, author=user)
    with django_assert_num_queries(4):
        draw()


def test_a_report_shows_on_the_run_only_once_accepted_and_never_says_who_or_what(client, run, user, moderator):
    unreported = client.get(run.get_absolute_url()).text
    report = file_report(run=run, reporter=user, category="incorrect_result", body="Fraud")
    assert client.get(run.get_absolute_url()).text == unreported
    investigate_report(report=report, actor=moderator, reason="Plausible")
    page = client.get(run.get_absolute_url()).text
    assert "Disputed." in page
    assert not any(private in page for private in ("Fraud", "Plausible", ">ada<", report.reference))


def test_only_the_reporter_and_moderators_see_the_status_page(signed_in, run, other, moderator):
    url = signed_in.post(f"/runs/{run.pk}/report", REPORT).url
    assert "Waiting for a moderator" in signed_in.get(url.lower()).text
    for reader, status in ((other, 404), (moderator, 200)):
        signed_in.force_login(reader)
        assert signed_in.get(url).status_code == status
    assert Client().get(url).status_code == 302
