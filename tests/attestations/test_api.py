import pytest

from accounts.models import Scope
from accounts.tokens import create_token
from attestations.models import Note, Report
from attestations.threads import THREADS_A_PAGE
from kernelindex_kit.policy.hardware import hardware_named

NOTE = {"type": "reproduced", "body": "Same here."}
ENVIRONMENT = {"hardware": hardware_named("B200"), "software": {"driver": "570.86"}}


@pytest.fixture
def post(client, run, user):
    def posted(path, sent, scopes=Scope.values):
        headers = {"Authorization": f"Bearer {create_token(user=user, name='CI', scopes=scopes)}"}
        return client.post(f"/api/v1/runs/{run.pk}/{path}", sent, content_type="application/json", headers=headers)

    return posted


@pytest.mark.parametrize("time", [8100, 8100.2, "8.1 us"])
def test_an_attestation_takes_nanoseconds_or_a_typed_time(post, time):
    reply = post("attestations", NOTE | {"measuredNs": time})
    assert reply.status_code == 201
    assert (reply.json()["measuredNs"], reply.json()["ratio"], reply.json()["agrees"]) == (8100, 1.0125, True)


def test_a_retry_posts_once(post):
    assert post("attestations", NOTE).json()["id"] == post("attestations", NOTE).json()["id"]


def test_samples_and_environment_are_shown(client, post, run):
    note = post("attestations", NOTE | {"samplesNs": [7900, 8000.5, 8400], "environment": ENVIRONMENT}).json()
    page = client.get(run.get_absolute_url()).text
    assert "3 samples from 7.90 µs to 8.40 µs, median 8.00 µs" in page
    assert "570.86" in page
    assert client.get(f"/notes/{note['id']}/samples.json").json() == {"samplesNs": [7900, 8000.5, 8400]}


def test_the_device_in_the_environment_outranks_a_typed_name_and_needs_confirming(post):
    sent = NOTE | {"gpu": "B200", "environment": ENVIRONMENT | {"hardware": hardware_named("H200")}}
    queried = post("attestations", sent)
    assert (queried.status_code, '"confirm": true' in queried.json()["detail"]) == (409, True)
    note = post("attestations", sent | {"confirm": True}).json()
    assert (note["gpu"], note["mismatch"], note["agrees"]) == ("NVIDIA H200", "card", False)


@pytest.mark.parametrize(
    "wrong",
    [
        {"type": "verified"},
        *({"body": body} for body in (" ", "a\x00", "\ud800", "a" * 5001)),
        *({"measuredNs": time} for time in (0, -1, 1e300, float("nan"), True, "soon")),
        *({"samplesNs": samples} for samples in ([0], [float("inf")], [1] * 10_001)),
        {"evidenceUrl": "javascript:alert(1)"},
        {"gpu": "a" * 201},
        {"environment": {"hardware": {}}},
        {"environment": ENVIRONMENT | {"software": {"libraries": {f"library{n}": "1" for n in range(999)}}}},
        {"evidence": "verified"},
    ],
    ids=lambda wrong: next(iter(wrong)),
)
def test_bad_input_is_refused_by_its_name(post, wrong):
    reply = post("attestations", NOTE | wrong)
    assert reply.status_code in (400, 422)
    [field] = wrong
    assert field in reply.json()["detail"]
    assert not Note.objects.exists()


def test_a_report_gets_a_reference(post):
    reply = post("reports", {"category": "license", "body": "It is GPL."})
    assert (reply.status_code, reply.json()["state"]) == (201, "open")
    assert reply.json()["url"].endswith(f"/reports/{Report.objects.get().reference}")


@pytest.mark.parametrize("path", ["attestations", "reports"])
def test_posting_needs_a_token_with_the_scope_and_a_session_will_not_do(post, signed_in, run, path):
    assert post(path, NOTE, scopes=[Scope.RERUN]).status_code == 403
    assert signed_in.post(f"/api/v1/runs/{run.pk}/{path}", NOTE, content_type="application/json").status_code == 401


def test_the_list_is_paged_newest_first_and_follows_a_new_note(client, post, run):
    url = f"/api/v1/runs/{run.digest}/attestations"
    assert client.get(url).json()["attestations"] == []
    for number in range(THREADS_A_PAGE + 1):
        post("attestations", NOTE | {"body": str(number)})
    first = client.get(url).json()
    last = client.get(first["next"]).json()
    bodies = [int(note["body"]) for note in first["attestations"] + last["attestations"]]
    assert bodies == list(range(THREADS_A_PAGE, -1, -1))
    assert (first["tally"]["untimed"], last["next"]) == (1, None)
