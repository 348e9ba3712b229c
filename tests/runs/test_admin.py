import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.decisions import decisions_on
from runs.models import Artifact, Source
from tests.attestations.moderating import decide, make_moderator
from tests.records import fresh, make_run

CODE = "# naïve\r\ndef kernel(): ...\r\n"


@pytest.fixture
def staff_client(client, db):
    client.force_login(make_moderator())
    return client


def test_a_retraction_shows_at_once_and_can_be_reversed(staff_client):
    run = make_run()
    decide(staff_client, "retract", run, reason="The timer was patched.")
    assert "The timer was patched." in staff_client.get(run.get_absolute_url()).text
    assert "The timer was patched." in staff_client.get(f"/admin/runs/run/{run.pk}/change/").text
    assert fresh(run).standing.rank is None
    decide(staff_client, "reinstate", run)
    assert fresh(run).standing.rank == 1
    assert [decision.action for decision in decisions_on(run)] == ["reinstate", "retract"]


def test_a_run_is_found_by_id_digest_or_address(staff_client, django_assert_num_queries):
    run, other = make_run("wanted"), make_run("another")
    for term in (str(run.pk).upper(), run.digest, f" {run.permalink}#notes"):
        page = staff_client.get("/admin/runs/run/", {"q": term}).text
        assert (run.title in page, other.title in page) == (True, False)
    assert "0 runs" in staff_client.get("/admin/runs/run/", {"q": "nonsense"}).text
    with django_assert_num_queries(7):
        staff_client.get("/admin/runs/run/")


def test_a_takedown_keeps_the_digest_and_only_the_same_file_reverses_it(staff_client):
    run = make_run(code=CODE, samples="[1]")
    artifact = Artifact.objects.get(text=CODE)
    listed = staff_client.get("/admin/runs/artifact/", {"q": artifact.digest[7:15]}).text
    assert ("kernel.py" in listed, "samples.json" in listed) == (True, False)
    decide(staff_client, "take-down", artifact)
    assert (Artifact.objects.get(pk=artifact.pk).text, fresh(run).standing.level.label) == ("", "Reported")
    for wrong in (b"short", b"\xff" * artifact.size):
        assert (
            "That file" in decide(staff_client, "restore", artifact, file=SimpleUploadedFile("kernel.py", wrong)).text
        )
    decide(staff_client, "restore", artifact, file=SimpleUploadedFile("kernel.py", CODE.encode()))
    assert (staff_client.get(artifact.get_absolute_url()).text, fresh(run).standing.level.label) == (
        CODE,
        "Reproducible",
    )
    assert decisions_on(artifact).count() == 2


def test_only_an_admin_trusts_a_source(staff_client, admin):
    source = make_run().source
    assert decide(staff_client, "trust", source).status_code == 403
    staff_client.force_login(admin)
    for choice, trusted in (("trust", True), ("distrust", False)):
        decide(staff_client, choice, source)
        assert (Source.objects.get().trusted, decisions_on(source)[0].action) == (trusted, choice)
