"""The screen that every kind of record shares, tried on runs."""

import re

import pytest
from django.contrib.auth.models import Permission

from accounts import admin_lists, moderation
from accounts.models import Decision
from attestations.reports import file_report
from runs.models import Run
from tests.attestations.moderating import decide
from tests.records import make_run, make_user

LIST = "/admin/runs/run/"


@pytest.fixture
def staff_client(client, admin):
    client.force_login(admin)
    return client


@pytest.fixture
def runs(db):
    return [make_run(name) for name in "abc"]


def retracted():
    return Run.objects.exclude(retracted_at=None).count()


def test_a_bulk_action_asks_first_and_passes_over_what_it_does_not_apply_to(staff_client, runs):
    decide(staff_client, "retract", runs[0])
    asked = staff_client.post(LIST, {"action": "retract", "_selected_action": [run.pk for run in runs]}, follow=True)
    assert f"does not apply to {runs[0]}" in asked.text
    assert retracted() == 1
    staff_client.post(asked.redirect_chain[0][0], {"reason": "All wrong."})
    assert (retracted(), Decision.objects.count()) == (3, 3)


@pytest.mark.parametrize(("reason", "cause"), [(" ", "required"), ("a" * 1001, "at most 1,000"), ("a\x00", "Null")])
def test_nothing_is_decided_without_a_fit_reason(staff_client, runs, reason, cause):
    page = decide(staff_client, "retract", *runs, reason=reason).text
    assert cause in page
    typed_again = re.search(r'<textarea[^>]*name="reason"[^>]*>\n?(.*?)</textarea>', page, re.DOTALL)[1]
    assert typed_again == reason
    assert (retracted(), Decision.objects.count()) == (0, 0)


def test_one_refusal_undoes_the_whole_step(staff_client, runs):
    assert "already retracted" in decide(staff_client, "retract", *runs, runs[0]).text
    assert (retracted(), Decision.objects.count()) == (0, 0)


def test_a_step_has_a_limit_and_needs_real_records(staff_client, runs):
    assert decide(staff_client, "retract", *runs * moderation.MOST_AT_ONCE).status_code == 400
    assert staff_client.get(f"{LIST}decide/retract/?id=nonsense").status_code == 404


def test_even_an_admin_cannot_add_edit_or_delete(staff_client, runs):
    for path in ("add/", f"{runs[0].pk}/change/", f"{runs[0].pk}/delete/"):
        assert staff_client.post(LIST + path, {"status": "failed", "post": "yes"}).status_code == 403
    assert list(Run.objects.values_list("status", flat=True)) == ["passed"] * 3


def test_a_choice_needs_the_right_to_change_and_any_right_of_its_own(client, runs, user):
    staff = make_user("staff", is_staff=True)
    staff.user_permissions.set(Permission.objects.filter(codename__in=["view_run", "change_report"]))
    client.force_login(staff)
    report = file_report(run=runs[0], reporter=user, category="other", body="Wrong")
    assert "decide/" not in client.get(f"{LIST}{runs[0].pk}/change/").text
    steps = [("retract", runs[0]), ("retract", report), ("dismiss", report)]
    assert [decide(client, *step).status_code for step in steps] == [403, 403, 302]


def test_a_long_list_stops_counting_and_says_so(staff_client, runs, monkeypatch):
    assert "The list stops here" not in staff_client.get(LIST).text
    monkeypatch.setattr(admin_lists, "MOST_LISTED", 2)
    assert "The list stops here" in staff_client.get(LIST).text
