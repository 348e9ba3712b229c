"""Who may decide a matter in which they have a stake, tried on reports and notes."""

import pytest

from accounts.models import Decision
from attestations.note_triage import hide_note
from attestations.notes import post_attestation
from attestations.reports import file_report
from attestations.triage import dismiss_report
from backplane.refusal import Refusal
from runs.models import Run
from tests.attestations.moderating import decide, make_moderator
from tests.records import make_run


def report_on_run_of(submitter, reporter):
    run = make_run(f"by-{submitter}")
    Run.objects.filter(pk=run.pk).update(submitter=submitter)
    return file_report(run=Run.objects.get(pk=run.pk), reporter=reporter, category="other", body="Wrong")


def test_a_moderator_is_not_offered_their_own_case_and_a_bulk_step_passes_over_it(client, user, admin):
    moderator = make_moderator()
    own, other = report_on_run_of(moderator, user), report_on_run_of(admin, user)
    client.force_login(moderator)
    decide(client, "dismiss", own, other)
    assert [(entry.target_id, entry.own_case) for entry in Decision.objects.all()] == [(str(other.pk), False)]
    record = client.get(f"/admin/attestations/report/{own.pk}/change/").text
    assert "Another moderator or an admin must decide it." in record
    assert "decide/" not in record


def test_the_write_itself_refuses_a_moderators_own_case(user):
    moderator = make_moderator()
    report = report_on_run_of(user, moderator)
    note = post_attestation(run=report.run, author=moderator, type="environment_note", body="Hm.")
    with pytest.raises(Refusal, match="your own case"):
        dismiss_report(report=report, actor=moderator, reason="Mine.")
    with pytest.raises(Refusal, match="your own case"):
        hide_note(note=note, actor=moderator, reason="Mine.")


def test_an_admin_decides_their_own_case_and_the_pages_say_so(client, user, admin):
    report = report_on_run_of(admin, user)
    client.force_login(admin)
    asked = client.get(f"/admin/attestations/report/decide/dismiss/?id={report.pk}")
    assert "This is your own case." in asked.text
    decide(client, "dismiss", report)
    assert Decision.objects.get().own_case
    assert "root, in their own case" in client.get(f"/admin/attestations/report/{report.pk}/change/").text
