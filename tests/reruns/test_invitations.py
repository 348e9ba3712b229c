import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.core import serializers
from django.core.management import CommandError, call_command
from django.utils import timezone

from accounts.models import Decision
from backplane.refusal import Refusal
from kernelindex.logs import PlainFormatter
from kernelindex_kit.records.signatures import public_key_of
from kernelindex_kit.runner.index import Index, Refused
from reruns.invitations import invite_runner, revoke_invitation
from reruns.models import Invitation, Runner
from reruns.runners import revoke_runner
from tests.records import make_user
from tests.reruns.fleet import HARDWARE, make_runner, post_as


@pytest.fixture
def invited(admin):
    invitation, link = invite_runner(
        operator=" Example  Lab", homepage="https://lab.example.org", actor=admin, reason="Known to us"
    )
    return SimpleNamespace(invitation=invitation, link=link, secret=link.partition("#")[2])


def new_machine():
    return SimpleNamespace(key=Ed25519PrivateKey.generate())


def enrol(client, machine, invited, **changes):
    return post_as(client, machine, "enrolment", {"secret": invited.secret, "name": "", "hardware": HARDWARE} | changes)


def test_the_invitation_fixes_the_operator_whatever_the_machine_says(client, invited):
    machine = new_machine()
    reply = enrol(client, machine, invited, operator="someone else").json()
    runner = Runner.objects.trusted().get()
    assert (runner.operator, runner.hardware, runner.public_key) == (
        "example lab",
        HARDWARE,
        public_key_of(machine.key),
    )
    assert (reply["name"], reply["operator"]) == (f"{HARDWARE}-{runner.public_key[:6]}", "Example Lab")
    assert "https://lab.example.org" in client.get(reply["operatorUrl"]).text


def test_it_is_logged_as_a_decision_and_its_secret_is_stored_nowhere(invited, admin):
    assert list(Decision.objects.values_list("actor", "action", "reason")) == [(admin.pk, "invite", "Known to us")]
    assert invited.secret[4:] not in serializers.serialize("json", [Invitation.objects.get(), Decision.objects.get()])


def test_a_link_that_a_program_has_escaped_leaves_no_secret_in_the_log(invited):
    record = logging.makeLogRecord({"msg": f"GET {invited.link.replace('#', '%23')} 404"})
    assert invited.secret[4:] not in PlainFormatter().format(record)


def test_looking_at_it_uses_nothing_up(client, invited):
    page = client.get(invited.link)
    assert "kernelindex-runner join" in page.text
    assert "no-store" in page["Cache-Control"]
    assert page["Referrer-Policy"] == "no-referrer"
    assert post_as(client, new_machine(), "invitation", {"secret": invited.secret}).json() == {
        "operator": "Example Lab"
    }
    assert Invitation.objects.get().status == "open"


@pytest.mark.parametrize("cause", ["has been used", "expired on", "has been revoked"])
def test_a_used_expired_or_revoked_invitation_is_refused_with_the_cause(client, invited, admin, cause):
    if "used" in cause:
        enrol(client, new_machine(), invited)
    elif "expired" in cause:
        Invitation.objects.update(expires_at=timezone.now())
    else:
        revoke_invitation(invitation=invited.invitation, actor=admin, reason="Sent to the wrong person")
    runners = Runner.objects.count()
    for reply in (enrol(client, new_machine(), invited), client.get(invited.link)):
        assert (reply.status_code, cause in reply.text) == (410, True)
    assert Runner.objects.count() == runners


def test_the_machine_that_joined_may_ask_again_until_it_is_revoked(client, invited, admin):
    machine = new_machine()
    first = enrol(client, machine, invited).json()
    Invitation.objects.update(expires_at=timezone.now() - timedelta(days=1))
    assert enrol(client, machine, invited, name="other", hardware="nvidia-b200").json() == first
    assert Runner.objects.get().hardware == HARDWARE
    with pytest.raises(Refusal, match="Revoke that runner instead"):
        revoke_invitation(invitation=invited.invitation, actor=admin, reason="Too late")
    revoke_runner(runner=Runner.objects.get(), revoked=True, actor=admin, reason="Stolen")
    assert enrol(client, machine, invited).status_code == 403


def test_a_known_key_cannot_move_its_verdicts_to_another_operator(client, invited):
    imported = new_machine()
    Runner.objects.create(name="theirs", operator="afar", public_key=public_key_of(imported.key))
    for known in (make_runner(), imported):
        assert "already knows this machine's key" in enrol(client, known, invited).json()["detail"]
    assert not Runner.objects.filter(operator="example lab").exists()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"secret": f"kij_{'0' * 48}"}, "knows no such invitation"),
        ({"secret": None}, "secret: "),
        ({"hardware": ""}, "must name its hardware class"),
        ({"hardware": "H100 SXM"}, "is a slug"),
        ({"name": "ONE's  box"}, "Another runner is called"),
        ({"name": "\x1b[2K"}, "needs a name"),
        ({"name": "n" * 101}, "name: "),
    ],
)
def test_a_faulty_enrolment_leaves_the_invitation_open(client, invited, runner, changes, cause):
    assert cause in enrol(client, new_machine(), invited, **changes).json()["detail"]
    assert Invitation.objects.get().status == "open"


@pytest.mark.django_db(transaction=True)
def test_of_six_machines_that_race_for_one_invitation_one_wins(live_server, invited):
    together = threading.Barrier(6)

    def race(_):
        index = Index(live_server.url, Ed25519PrivateKey.generate())
        together.wait()
        try:
            return index.post("enrolment", {"secret": invited.secret, "name": "", "hardware": HARDWARE})["name"]
        except Refused as refusal:
            return refusal.status

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(race, range(6)))
    assert (answers.count(410), answers.count(Runner.objects.get().name)) == (5, 1)


def test_commands_make_and_revoke_an_invitation_in_an_admins_name(admin, capsys):
    call_command("invite_runner", "Example Lab", "--requests-only")
    link = capsys.readouterr().out.splitlines()[-1]
    assert not Invitation.objects.get().keep_busy
    second = make_user("second", is_superuser=True)
    with pytest.raises(CommandError, match="--admin: root, second"):
        call_command("revoke_invitation", link)
    call_command("revoke_invitation", link, "--admin", "second")
    assert Invitation.objects.get().status == "revoked"
    assert list(Decision.objects.order_by("pk").values_list("actor", flat=True)) == [admin.pk, second.pk]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["invite_runner", " "], "needs a name and an operator"),
        (["invite_runner", "Lab", "--days", "91"], "from 1 to 90 days"),
        (["invite_runner", "Lab", "--homepage", "javascript:zap"], "A homepage is an address"),
        (["invite_runner", "Lab", "--reason", ""], "Give a reason"),
        (["revoke_invitation", "nonsense"], "No invitation has this link"),
    ],
)
def test_a_commands_bad_input_gets_its_cause(admin, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        call_command(*arguments)
    assert not Invitation.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_browser_completes_the_command_and_never_sends_the_secret(live_server, settings, admin, open_page):
    settings.SITE_URL = live_server.url
    _, link = invite_runner(operator="Lab", actor=admin, reason="Known to us")
    page = open_page(live_server.url)
    requests = []
    page.on("request", lambda request: requests.append(request))
    page.goto(link)
    assert page.inner_text("#join-command") == f"kernelindex-runner join '{link}'"
    assert "Put your whole link" not in page.inner_text("main")
    assert not [request for request in requests if "kij_" in str(request.all_headers())]
