from datetime import timedelta
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.utils import timezone

from reruns.models import Rerun, Runner
from runs.models import Verdict
from tests.reruns.fleet import make_runner, post_as, start_job


def test_a_request_needs_a_fresh_signature_by_a_registered_key(client, runner):
    stranger = SimpleNamespace(key=Ed25519PrivateKey.generate())
    assert client.post("/api/runner/heartbeat", {}, "application/json").status_code == 401
    assert post_as(client, stranger, "heartbeat", {}).status_code == 403
    assert "clock" in post_as(client, runner, "heartbeat", {}, clock=-400).json()["detail"]
    signed = post_as(client, runner, "heartbeat", {}).request["HTTP_AUTHORIZATION"]
    for path, body in [("heartbeat", '{"nonce": ""}'), ("results", "{}")]:
        reused = client.post(f"/api/runner/{path}", body, "application/json", headers={"Authorization": signed})
        assert reused.status_code == 401


def test_only_a_serving_runners_heartbeat_shows_it_online(client, runner):
    for body, status in [({}, "offline"), ({"nonce": ""}, "online")]:
        assert post_as(client, runner, "heartbeat", body).json() == {"hardware": runner.hardware, "holdsLease": False}
        assert Runner.objects.get().status == status


def test_a_download_renews_only_the_runners_own_lease_and_shortens_none(client, run, runner):
    _, job = start_job(run, runner)
    beat = {"claiming": job.id}
    assert not post_as(client, make_runner("two"), "heartbeat", beat).json()["holdsLease"]
    assert post_as(client, runner, "heartbeat", beat).json()["holdsLease"]

    next_week = timezone.now() + timedelta(days=7)
    Rerun.objects.update(leased_until=next_week)
    post_as(client, runner, "heartbeat", beat)
    assert Rerun.objects.get().leased_until == next_week


def test_a_runners_own_trouble_is_a_failure_and_no_verdict(client, run, runner):
    _, job = start_job(run, runner)
    trouble = {"nonce": job.nonce, "reason": "Out of memory"}
    assert post_as(client, make_runner("two"), f"jobs/{job.id}/failure", trouble).status_code == 409
    assert post_as(client, runner, f"jobs/{job.id}/failure", trouble).status_code == 200
    assert list(Rerun.objects.values_list("state", "reason")) == [("failed", "Out of memory")]
    assert not Verdict.objects.exists()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (None, "must be an object"),
        ([], "must be an object"),
        ({"nonce": "\0"}, "nonce: "),
        ({"nonce": "\ud800"}, "surrogate"),
        ({"nonce": 1, "result": {}}, "nonce: "),
    ],
)
def test_a_malformed_body_is_refused_with_its_cause(client, run, runner, body, cause):
    _, job = start_job(run, runner)
    for endpoint in ("heartbeat", "results", f"jobs/{job.id}/failure"):
        reply = post_as(client, runner, endpoint, body)
        assert reply.status_code == 422
        assert cause in reply.json()["detail"]
