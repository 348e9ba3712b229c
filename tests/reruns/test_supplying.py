import json
from dataclasses import replace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from accounts.limits import PER_HOUR
from accounts.tokens import create_token
from archive.auditing import Audit
from kernelindex_kit.records.digests import text_digest
from people.personal_data import personal_data
from reruns.claims import is_trusted, why_not_measurable
from runs.models import Artifact, Run
from runs.publishing.corrections import take_down_artifact
from runs.publishing.publish import publish
from tests.archive.exported_runs import publish_exported, publish_submission
from tests.records import fresh, make_run
from tests.reruns.fleet import claim_bundle
from tests.reruns.unreferenced import CODE as SPIN_CODE

CODE = "def custom_kernel(data):\n    return data  # µ\n"


@pytest.fixture
def lacking(db):
    return publish_submission(1, CODE)


@pytest.fixture
def supply(client, user):
    client.force_login(user)
    return lambda run, content: client.post(
        f"/runs/{run.pk}/supply", {"file": SimpleUploadedFile("<b>mine.py", content)}, follow=True
    )


def test_the_run_page_leads_a_member_to_supply_the_file_and_then_offers_it(client, lacking, supply, user):
    page = client.get(lacking.get_absolute_url()).text
    assert f"/runs/{lacking.pk}/supply" in page
    assert "Get the code" not in page
    assert text_digest(CODE) in client.get(f"/runs/{lacking.pk}/supply").text

    page = supply(lacking, CODE.encode()).text
    assert "now holds this run’s source code" in page
    assert "Get the code" in page
    assert f"/runs/{lacking.pk}/supply" not in page
    stored = Artifact.objects.get()
    assert (stored.text, stored.file_name, stored.supplied_by) == (CODE, "main.py", user)
    assert "Reciprocity" in stored.license
    assert personal_data(user)["supplied_files"] == [{"digest": stored.digest, "file_name": "main.py"}]
    assert list(Audit().faults()) == []


@pytest.mark.parametrize(
    ("named", "sent"),
    [
        (CODE, "\ufeff" + CODE.replace("\n", "\r\n")),
        (CODE, CODE.rstrip()),
        (CODE, CODE + "\n\n"),
        (CODE.rstrip(), CODE),
        ("\ufeff" + CODE.replace("\n", "\r\n"), CODE),
        ("a\r\nb\n", "\ufeffa\r\nb\n"),
        (CODE, json.dumps({"name": "s", "spec": {"entry_point": "run"}, "sources": [{"path": "m", "content": CODE}]})),
    ],
)
def test_what_is_stored_is_the_named_text_however_it_was_saved(db, supply, named, sent):
    supply(publish_submission(1, named), sent.encode())
    assert Artifact.objects.get().text == named


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (CODE.encode() + b"import os", 422, f"the run names {text_digest(CODE)} as its source code"),
        (CODE.encode("utf-16"), 422, "not UTF-8"),
        (b"[" * 5000, 422, "digest is"),
        (b"", 422, "empty"),
        (b" " * (4 * 2**20 + 1), 413, "larger than 4 MiB"),
    ],
    ids=["other", "utf-16", "nested", "empty", "large"],
)
def test_any_other_file_is_refused_with_the_cause(lacking, supply, content, status, cause):
    reply = supply(lacking, content)
    assert (reply.status_code, cause in reply.text) == (status, True)
    assert not Artifact.objects.exists()


def test_a_run_that_names_no_file_takes_none(db, supply):
    assert "names no file by its digest" in supply(make_run(), b"x").text


def test_a_takedown_is_respected(lacking, supply, admin):
    supply(lacking, CODE.encode())
    take_down_artifact(artifact=Artifact.objects.get(), actor=admin, reason="Its author asked.")
    reply = supply(lacking, CODE.encode())
    assert (reply.status_code, "only a moderator can restore it" in reply.text) == (410, True)
    assert Artifact.objects.get().text == ""


def test_refused_tries_count_against_the_limit(lacking, supply, monkeypatch):
    monkeypatch.setitem(PER_HOUR, "supplied files", 2)
    assert [supply(lacking, b"x").status_code for _ in range(3)] == [422, 422, 429]


def test_a_publishers_licence_holds_through_another_run_that_names_the_file(lacking, supply):
    link = "https://example.org"
    supply(publish_exported("community", "mine", CODE, code_url=link, operation_url=link), CODE.encode())
    assert "Reciprocity" in Artifact.objects.get().license
    assert fresh(lacking).standing.holds_source


def test_supplied_code_is_a_strangers_even_under_a_trusted_source(db, supply):
    bundle = claim_bundle()
    evidence = tuple(file for file in bundle.artifacts if file.role not in ("source", "reference"))
    publish([replace(bundle, artifacts=evidence)], source="examples")
    supply(Run.objects.get(), SPIN_CODE.encode())
    run = Run.objects.whole().get()
    assert (why_not_measurable(run), run.source.trusted, is_trusted(run)) == ("", True, False)


def test_the_api_takes_a_file_once_and_names_a_wrong_one(client, lacking, user):
    headers = {"Authorization": f"Bearer {create_token(user=user, name='t', scopes=['submit'])}"}

    def send(content):
        data = {"file": SimpleUploadedFile("main.py", content)}
        return client.post(f"/api/v1/runs/{lacking.pk}/files", data, headers=headers)

    wrong, first, again = send(b"x"), send(CODE.encode()), send(CODE.encode())
    assert [reply.status_code for reply in (wrong, first, again)] == [422, 201, 200]
    assert text_digest("x") in wrong.text
    assert client.get(first.json()["url"]).text == CODE
