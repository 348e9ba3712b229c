import json
from urllib.parse import parse_qs, urlsplit

import pytest

from accounts import limits
from runs.models import Run
from submissions import forms, sending
from submissions.models import Submission
from submissions.review import approve_submission
from submissions.views import submitting
from tests.records import PASSWORD, make_bundle, make_user
from tests.submissions.drafts import OPTIONS, TRITON_CSV, make_submission, text_of, upload


@pytest.fixture
def ada(client, user):
    client.force_login(user)
    return client


def draft_url():
    return Submission.objects.get().get_absolute_url()


def test_a_visitor_is_asked_to_sign_in_before_typing_and_gets_no_cookie(client, db):
    reply = client.get("/submit")
    assert "Sign in to submit" in reply.text and "<textarea" not in reply.text and not reply.cookies


def test_a_file_is_kept_while_its_options_are_asked_for_and_is_sent_as_previewed(ada):
    page = ada.post("/submit", {"files": upload("softmax.csv", TRITON_CSV)}, follow=True).text
    assert page.count(">Needed<") == 3 and "Send for review" not in page
    page = ada.post(draft_url(), OPTIONS, follow=True).text
    assert "2 runs to publish" in page and "500 µs" in page.replace("\xa0", " ")
    changed = OPTIONS | {"unit": "us", "send": ""}
    assert "was not sent yet" in ada.post(draft_url(), changed, follow=True).text
    for _ in range(2):
        assert "Waiting for review" in ada.post(draft_url(), changed | {"note": "Hello"}, follow=True).text
    assert Submission.objects.values_list("state", "unit", "note").get() == ("waiting", "us", "Hello")
    assert not Run.objects.exists()


def test_a_pasted_triton_table_needs_a_name_since_that_tells_one_operation_from_another(ada):
    assert 'name="text_name"' in ada.post("/submit", OPTIONS | {"text": TRITON_CSV}, follow=True).text
    assert ada.post(draft_url(), OPTIONS | {"text": TRITON_CSV, "text_name": "../x"}).status_code == 422
    ada.post(draft_url(), OPTIONS | {"text": TRITON_CSV, "text_name": "softmax.csv"})
    assert Submission.objects.get().preview["runs"][0]["operation"].lower() == "softmax"


@pytest.mark.parametrize(
    "text", ["Dear moderator", '{"run": <b>}', '{"run": {}, "\\u0000<b>": 1}', '{"run\\ud800": 1}']
)
def test_bad_pasted_text_beside_a_good_file_is_reported_and_kept(ada, text):
    page = ada.post("/submit", {"text": text, "files": upload("a.json", text_of(make_bundle()))}, follow=True)
    draft = Submission.objects.get()
    assert (draft.text, draft.preview["problems"][0]["file"], draft.is_ready) == (text, "pasted text", False)
    assert "Nothing can be published" in page.text
    assert ada.post(draft_url(), {"text": text, "send": ""}, follow=True).context["submission"].state == "draft"


@pytest.mark.parametrize("bad", [{"date": "soon"}, {"gpu": "H\0"}, {"level": "9" * 30}, {"note": "x" * 2001}])
def test_a_bad_field_loses_nothing(ada, bad):
    reply = ada.post("/submit", {"files": upload("a.csv", TRITON_CSV), "text": "My pasted text"} | bad)
    assert reply.status_code == 422
    assert all(kept in reply.text for kept in ("a.csv", "My pasted text", draft_url(), *bad.values()))


@pytest.mark.parametrize(
    ("names", "cause"),
    [([".a.csv"], "start with a dot"), (["a.csv"] * 2, "Two files have this name"), (["é" * 200], "can have at most")],
)
def test_a_file_whose_name_cannot_be_kept_is_refused(ada, names, cause):
    assert cause in ada.post("/submit", {"files": [upload(name, TRITON_CSV) for name in names]}).text


def test_files_past_the_limit_are_refused_and_one_can_be_removed(ada, monkeypatch):
    monkeypatch.setattr(forms, "MOST_UPLOAD_BYTES", len(TRITON_CSV))
    reply = ada.post("/submit", {"files": [upload(name, TRITON_CSV) for name in ("a.csv", "b.csv")]})
    assert "b.csv: The limit for all files" in reply.text
    ada.post(draft_url(), {"remove": "a.csv", "files": upload("b.csv", TRITON_CSV)})
    assert list(Submission.objects.get().files()) == ["b.csv"]


@pytest.mark.parametrize("action", ["previews", "submissions"])
def test_a_rate_limit_says_when_to_retry_and_loses_nothing(ada, user, monkeypatch, action):
    monkeypatch.setitem(limits.PER_HOUR, action, 1)
    make_submission(user, make_bundle("first"))
    posted = {"text": text_of(make_bundle()), "send": ""}
    reply = ada.post("/submit", posted)
    reply = ada.post(reply.url, posted) if action == "submissions" else reply
    assert reply.status_code == 429 and "Try again in 60 minutes" in reply.text
    assert Submission.objects.get(state="draft").text == posted["text"]


def test_nothing_is_lost_when_the_session_ends_while_the_form_is_open(ada, user):
    ada.post("/submit", {"files": upload("a.csv", TRITON_CSV)})
    earlier = draft_url()
    ada.logout()
    login = ada.post(earlier, OPTIONS | {"files": upload("b.csv", TRITON_CSV), "note": "Typed"}).url
    assert list(user.submissions.get().files()) == ["a.csv"]
    back = parse_qs(urlsplit(login).query)["next"][0]
    page = ada.post(login, {"login": "ada", "password": PASSWORD, "next": back}, follow=True).text
    assert all(kept in page for kept in ("a.csv", "b.csv", "L40S", "Typed"))
    assert Submission.objects.get().user == user


def test_only_the_newest_drafts_are_kept(client, user, monkeypatch):
    monkeypatch.setattr(sending, "MOST_DRAFTS", 2)
    client.force_login(user)
    client.post("/submit", {"text": "own"})
    client.logout()
    for text in "abc":
        client.post("/submit", {"text": text})
    assert set(Submission.objects.values_list("text", flat=True)) == {"own", "b", "c"}


def test_only_its_owner_and_once_it_is_sent_moderators_see_a_submission(ada, user, admin):
    ada.post("/submit", {"files": upload("a.csv", TRITON_CSV)})
    draft, sent = Submission.objects.get(), make_submission(user, make_bundle())
    urls = [thing.get_absolute_url() for one in (draft, sent) for thing in (one, one.uploads.get())]
    for visitor, statuses in ((user, [200] * 4), (admin, [404, 404, 200, 200]), (make_user("bob"), [404] * 4)):
        ada.force_login(visitor)
        assert [ada.get(url).status_code for url in urls] == statuses
    assert ada.post(f"{sent.get_absolute_url()}/withdraw").status_code == 404


def test_a_catalog_export_cannot_be_submitted(ada):
    row = json.dumps({"table": "sources", "row": {"id": "1", "slug": "kernelbench"}})
    assert "only the index&#x27;s operators" in ada.post("/submit", {"text": row}, follow=True).text


def test_a_file_goes_from_upload_to_review_in_a_browser_without_javascript(live_server, open_page, user, tmp_path):
    (path := tmp_path / "softmax.csv").write_text(TRITON_CSV)
    page = open_page(live_server.url, java_script_enabled=False)
    page.goto("/submit")
    page.get_by_role("link", name="Sign in to submit").click()
    page.fill("[name=login]", "ada")
    page.fill("[name=password]", PASSWORD)
    page.press("[name=password]", "Enter")
    page.get_by_label("Files").set_input_files(path)
    page.get_by_role("button", name="Preview").click()
    page.get_by_text("Nothing can be published").wait_for()
    for name, value in OPTIONS.items():
        page.fill(f"[name={name}]", value)
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Send for review").click()
    page.get_by_role("button", name="Withdraw").click()
    page.get_by_text("Withdrawn").wait_for()
    assert Submission.objects.values_list("state", "run_count").get() == ("withdrawn", 2)


def test_a_column_is_asked_about_and_any_can_be_corrected(ada):
    text = "N,dropout_p,Triton (ms),Torch\n1024,0.1,0.32,0.5\n1024,0.5,0.41,0.69\n"
    page = ada.post("/submit", OPTIONS | {"files": upload("drop.csv", text)}, follow=True).text
    assert "Unclear, as it could be an x value or a result" in page and "Send for review" not in page
    assert "Latency of Triton in ms, lowest first" in page
    assert '<option value="dropout_p=x">' in page
    answers = OPTIONS | {"column": ["", "dropout_p=x", "Triton (ms)=µs", "Torch=ignore"]}
    page = ada.post(draft_url(), answers, follow=True).text
    assert "2 runs to publish" in page and "320 ns" in page.replace("\xa0", " ")
    assert "Alone in its group" in page and "1 of 1" not in page
    assert '<option value="Torch=ignore" selected>' in ada.post(draft_url(), answers | {"date": "3/9/2024"}).text


def test_an_unknown_gpu_is_said_to_be_unknown(ada):
    posted = OPTIONS | {"files": upload("a.csv", TRITON_CSV), "gpu": "H10O"}
    assert "“H10O” is not a GPU that the index knows" in ada.post("/submit", posted, follow=True).text


def test_files_that_are_sent_again_while_they_wait_say_so_and_keep_the_new_note(ada):
    pages = []
    for note in ("First note", "Second note"):
        posted = OPTIONS | {"note": note}
        draft = ada.post("/submit", posted | {"files": upload("a.csv", TRITON_CSV)}).url
        pages += [ada.get(draft).text, ada.post(draft, posted | {"send": ""}, follow=True).text]
    assert ["already waiting for review" in page for page in pages] == [False, False, True, True]
    assert Submission.objects.values_list("state", "note").get() == ("waiting", "First note\n\nSecond note")


def test_what_is_typed_into_a_form_that_was_sent_or_discarded_meanwhile_becomes_a_draft(ada):
    url = ada.post("/submit", OPTIONS | {"files": upload("a.csv", TRITON_CSV)}).url
    ada.post(url, OPTIONS | {"send": ""})
    ada.post(url, OPTIONS | {"unit": "us", "note": "Typed"})
    draft = Submission.objects.get(state="draft")
    assert (draft.unit, draft.note, list(draft.files())) == ("us", "Typed", ["a.csv"])
    ada.post(f"{draft.get_absolute_url()}/withdraw")
    ada.post(draft.get_absolute_url(), {"text": "Typed again"})
    assert Submission.objects.get(state="draft").text == "Typed again"


def test_a_bundle_that_contradicts_its_own_samples_is_refused(ada):
    bundle = make_bundle(
        ns=969_000, samples=json.dumps({"unit": "ns", "cases": [{"id": "", "samples": [48_500_000] * 100}]})
    )
    page = ada.post("/submit", {"text": text_of(bundle)}, follow=True).text
    assert "its own raw samples give" in page and "Send for review" not in page


def test_a_long_submission_is_paged_and_shows_each_run_s_standing(ada, user, admin, monkeypatch):
    monkeypatch.setattr(submitting, "RUNS_A_PAGE", 1)
    submission = make_submission(user, make_bundle("first"), make_bundle("second", status="runtime_error", ns=None))
    for _ in ("previewed", "published"):
        first = ada.get(submission.get_absolute_url())
        second = ada.get(submission.get_absolute_url(), {"page": first.context["page"].next})
        assert ['data-standing="failed"' in page.text for page in (first, second)] == [False, True]
        if submission.state == "waiting":
            approve_submission(submission=submission, actor=admin, reason="Fine")
