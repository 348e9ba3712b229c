import pytest
from django.test import Client

from accounts.decisions import decisions_on
from accounts.models import Decision, Mail
from attestations.models import Note, Report
from attestations.notes import flag_note, post_attestation
from attestations.reports import file_report
from attestations.triage import dismiss_report, retract_reported_run
from backplane.refusal import Refusal
from reruns.models import Rerun
from tests.attestations.moderating import decide
from tests.records import fresh, make_run
from tests.reruns.fleet import publish_claim
from tests.runs.standings import kinds_of


@pytest.fixture
def staff_client(client, moderator):
    client.force_login(moderator)
    return client


def reported(run, user, body="Too fast to be true.", category="incorrect_result"):
    return file_report(run=run, reporter=user, category=category, body=body)


def is_disputed(run):
    return "disputed" in kinds_of(run)


def state(report):
    return Report.objects.get(pk=report.pk).state


@pytest.mark.parametrize(
    ("choice", "outcome", "reversal"),
    [
        ("investigate", "investigating", "reopen"),
        ("resolve", "resolved", "reopen"),
        ("dismiss", "dismissed", "reopen"),
        ("duplicate", "duplicate", "reopen"),
        ("retract", "retracted", "reinstate"),
    ],
)
def test_each_decision_is_logged_told_and_reversible(staff_client, run, user, other, choice, outcome, reversal):
    reported(run, other)
    report = reported(run, user)
    assert decide(staff_client, choice, report, reason="Because so.").url == "/admin/"
    assert (state(report), is_disputed(run)) == (outcome, choice == "investigate")
    assert bool(fresh(run).retracted_at) == (choice == "retract")
    assert "Because so." in Mail.objects.get(user=user).body
    assert "Because so." in staff_client.get(report.get_absolute_url()).text
    decide(staff_client, reversal, report)
    assert (state(report), is_disputed(run), fresh(run).standing.rank) == ("open", False, 1)
    assert [decision.actor.username for decision in decisions_on(report)] == ["mod", "mod"]


def test_a_bulk_retraction_settles_several_reports_on_one_run(staff_client, run, user, other):
    reports = [reported(run, user), reported(run, other), reported(make_run("another"), user)]
    decide(staff_client, "retract", *reports)
    assert [(state(report), fresh(report.run).standing.rank) for report in reports] == [("retracted", None)] * 3
    decide(staff_client, "reinstate", *reports[:2])
    assert [state(report) for report in reports] == ["open", "open", "retracted"]


def test_a_reporter_sees_that_a_run_was_reinstated_from_its_own_page(staff_client, run, user):
    report = file_report(run=run, reporter=user, category="other", body="Odd")
    decide(staff_client, "retract", report)
    assert "reinstated" not in staff_client.get(report.get_absolute_url()).text
    decide(staff_client, "reinstate", run)
    assert "The run has been reinstated." in staff_client.get(report.get_absolute_url()).text


def test_the_later_of_two_moderators_changes_nothing(run, user, moderator):
    report = reported(run, user)
    dismiss_report(report=report, actor=moderator, reason="First")
    with pytest.raises(Refusal, match="came first"):
        retract_reported_run(report=report, actor=moderator, reason="Second")
    assert (fresh(run).retracted_at, Decision.objects.count(), Mail.objects.count()) == (None, 1, 1)


def test_a_duplicate_hears_the_outcome_of_its_original_and_nothing_private(staff_client, run, user, other):
    reported(run, other, category="license")
    original, duplicate = reported(run, other), reported(run, user)
    assert (
        "must be a report on the same run"
        in decide(staff_client, "duplicate", duplicate, reference=duplicate.reference).text
    )
    decide(staff_client, "duplicate", duplicate)
    decide(staff_client, "resolve", original, reason="Thank you, Grace.")
    staff_client.force_login(user)
    for told in (Mail.objects.filter(user=user).last().body, staff_client.get(duplicate.get_absolute_url()).text):
        assert "Resolved" in told
        assert "Grace" not in told


def test_asking_for_a_rerun_opens_one_and_disputes_the_run(staff_client, user):
    report = reported(publish_claim(), user)
    decide(staff_client, "rerun", report)
    assert (Rerun.objects.get().run, state(report)) == (report.run, "investigating")


def test_a_report_shows_its_run_the_other_reports_and_what_was_measured(staff_client, run, user, other):
    earlier, report = reported(run, other), reported(run, user)
    post_attestation(run=run, author=other, type="could_not_reproduce", body="Slow", measured_ns=24_000)
    page = staff_client.get(f"/admin/attestations/report/{report.pk}/change/").text
    for words in ("8.00 µs", "24.0 µs (3.00× the claim)", earlier.reference, "names no source code"):
        assert words in page
    assert "Ask for a rerun" not in page


def test_a_flagged_note_waits_and_can_be_kept_hidden_and_restored(staff_client, run, user, other):
    note = post_attestation(run=run, author=user, type="reproduced", body="Doubtful")
    flag_note(note=note, user=other, reason="Spam")
    steps = [
        ("dismiss-flags", False, True),
        ("reopen-flags", True, True),
        ("hide", False, False),
        ("restore", False, True),
    ]
    for choice, waits, shown in steps:
        decide(staff_client, choice, note)
        assert (f"/note/{note.pk}/change/" in staff_client.get("/admin/").text) == waits
        assert ("Doubtful" in Client().get(run.get_absolute_url()).text) == shown
    assert decisions_on(note).count() == 4
    assert [mail.subject for mail in Mail.objects.order_by("pk")] == ["Your note was hidden", "Your note was restored"]


@pytest.mark.parametrize("model", [Note, Report])
def test_a_list_takes_no_more_queries_for_more_rows(staff_client, user, django_assert_num_queries, model):
    for name in "abc":
        run = make_run(name)
        reported(run, user)
        post_attestation(run=run, author=user, type="reproduced", body="So")
        with django_assert_num_queries(6):
            assert run.title in staff_client.get(f"/admin/attestations/{model._meta.model_name}/").text


def test_retracting_from_the_list_of_runs_settles_reports_on_the_number_and_tells_every_reporter(
    staff_client, run, user
):
    wrong, licence = reported(run, user), reported(run, user, category="license")
    decide(staff_client, "investigate", wrong)
    Mail.objects.all().delete()
    decide(staff_client, "retract", run, reason="The timer was patched.")
    assert (state(wrong), state(licence)) == ("retracted", "open")
    assert Mail.objects.filter(user=user, body__contains="The timer was patched.").count() == 2
    assert "Disputed" not in staff_client.get(run.get_absolute_url()).text

    decide(staff_client, "reinstate", run, reason="It was not.")
    assert state(wrong) == "open"
    assert Mail.objects.filter(user=user, body__contains="reinstated. It was not.").count() == 1


def test_a_report_on_a_retracted_run_does_not_offer_to_retract_it(staff_client, run, user):
    decide(staff_client, "retract", run)
    page = staff_client.get(f"/admin/attestations/report/{reported(run, user).pk}/change/").text
    assert ("decide/resolve" in page, "decide/retract" in page) == (True, False)
