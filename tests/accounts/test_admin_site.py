import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission
from django.db import IntegrityError, transaction
from django.test import Client
from django.utils import timezone

from accounts.models import Decision
from accounts.staff import appoint_moderator, moderators_group
from attestations.notes import flag_note, post_attestation
from attestations.reports import file_report
from tests.attestations.moderating import decide
from tests.mailbox import mail_to
from tests.records import make_run, make_user


@pytest.fixture
def staff_client(client, admin):
    """A client signed in as a moderator."""
    appoint_moderator(user=(moderator := make_user("mod")), actor=admin, reason="Trusted.")
    client.force_login(moderator)
    return client


def test_the_front_page_links_to_what_waits_oldest_first(staff_client, user, admin):
    run = make_run()
    first, second = (file_report(run=run, reporter=each, category="other", body="Odd") for each in (user, admin))
    flag_note(
        note=(note := post_attestation(run=run, author=user, type="environment_note", body="Spam")),
        user=admin,
        reason="Spam",
    )
    user.notes.update(flagged_at=timezone.now() - timedelta(days=3))
    links = re.findall(r'<li>\s*<a href="(.*?)"', staff_client.get("/admin/").text)
    waiting = [f"note/{note.pk}", f"report/{first.pk}", f"report/{second.pk}"]
    assert links == [f"/admin/attestations/{each}/change/" for each in waiting]


def test_a_queue_opens_as_a_list_of_only_what_waits_oldest_first(staff_client, user):
    run = make_run()
    first, settled, last = (file_report(run=run, reporter=user, category="other", body=body) for body in "abc")
    decide(staff_client, "dismiss", settled)
    [url] = re.findall(r'<a href="(.*?)">Open as a list', staff_client.get("/admin/").text)
    assert list(staff_client.get(url).context["cl"].result_list) == [first, last]


def test_an_index_of_starter_records_tells_its_admin_how_to_fill_it(client, admin, starter):
    client.force_login(admin)
    assert "kernelindex sync" in client.get("/admin/").text
    make_run()
    assert "kernelindex sync" not in client.get("/admin/").text


def test_the_moderators_group_is_put_back_to_exactly_its_rights(db):
    ready = set(moderators_group().permissions.values_list("codename", flat=True))
    moderators_group().permissions.set(Permission.objects.filter(codename="change_source"))
    assert set(moderators_group().permissions.values_list("codename", flat=True)) == ready
    assert {name.split("_")[0] for name in ready} == {"view", "change"}
    assert not ready & {"change_source", "change_runner", "change_group"}


def test_a_suspension_and_its_lifting_are_logged_and_told(staff_client, user):
    for choice in ("suspend", "suspend", "lift-suspension"):
        decide(staff_client, choice, user, reason="<b>Because</b>")
    assert [each.action for each in Decision.objects.filter(actor__username="mod").order_by("pk")] == [
        "suspend",
        "lift suspension",
    ]
    assert ["<b>Because</b>" in message.body for message in mail_to(user.email)] == [True, True]
    assert staff_client.get("/admin/accounts/decision/").text.count("&lt;b&gt;Because") == 2


def test_a_moderator_has_no_power_over_staff_and_sees_no_address(staff_client, user, admin):
    assert "Only another admin" in decide(staff_client, "suspend", admin).text
    assert [decide(staff_client, choice, user).status_code for choice in ("appoint", "remove-second-factor")] == [
        403,
        403,
    ]
    assert user.email not in staff_client.get(f"/admin/accounts/user/{user.pk}/change/").text
    for query in ("user/?email__startswith=a", "decision/?actor__email__startswith=a"):
        assert staff_client.get(f"/admin/accounts/{query}").status_code == 400


@pytest.mark.parametrize("choice", ["suspend", "remove-moderator"])
def test_a_suspended_or_removed_moderator_is_out_at_once(staff_client, admins_client, choice):
    before = staff_client.get("/admin/")
    assert before.status_code == 200
    decide(admins_client, choice, before.wsgi_request.user)
    assert staff_client.get("/admin/", follow=True).status_code == 403


@pytest.fixture
def admins_client(admin):
    (client := Client()).force_login(admin)
    return client


def test_not_even_the_database_changes_the_log(staff_client):
    for change in (lambda: Decision.objects.update(reason="Another"), Decision.objects.all().delete):
        with pytest.raises(IntegrityError), transaction.atomic():
            change()
