"""From a measurement to Verified with nothing mocked: the real server, scheduler, broker, worker and harness."""

import json

import httpx
import pytest

from tests import loopback
from tests.kit.runner.machines import CPU, runner_command
from tests.reruns.fleet import SPIN
from tests.servers import wait_for

pytestmark = [pytest.mark.harness, pytest.mark.timed]

TOKENS = """
from accounts.models import User
from accounts.tokens import create_token
for number in range(100):
    user = User.objects.create(username=f"fan{number}", email=f"fan{number}@example.org")
    print(create_token(user=user, name="test", scopes=["attest", "rerun"]))
"""
APPROVE = """
from accounts.models import User
from reruns.models import Rerun
from reruns.approval import approve_rerun
approve_rerun(rerun=Rerun.objects.get(state="requested"), actor=User.objects.get(username="admin"), reason="Read it")
"""


@pytest.mark.usefixtures("migrated_index")
def test_an_honest_claim_becomes_verified_and_one_three_times_too_fast_does_not(index, tmp_path):
    index.start()
    (examples := tmp_path / "examples").mkdir()
    # Long enough that a wait for the scheduler, at the deadline, stays inside the tolerance.
    (examples / "spin.py").write_text(SPIN.read_text().replace("milliseconds = 5", "milliseconds = 25"))
    runner = index.spawn("local_runner", "--examples", examples, *CPU)
    wait_for(lambda: "Serving" in index.log.read_text() or runner.poll() is not None, 240)
    assert "Published 1 examples." in index.log.read_text()
    api = index.enter_context(httpx.Client(base_url=f"{index.url}/api/v1", timeout=60))
    fans = [{"Authorization": f"Bearer {token}"} for token in index.shell(TOKENS).split()]

    def level(run):
        return api.get(f"/runs/{run}").json()["evidence"]

    def verdict(run):
        return wait_for(lambda: api.get(f"/runs/{run}/reruns").json()["reruns"][0]["verdict"], 240)

    def ingested(bundle):
        (tmp_path / "claim.json").write_text(json.dumps(bundle))
        index.manage("ingest", tmp_path / "claim.json")
        return index.shell("from runs.models import Run; print(Run.objects.filter(source='direct').latest('id').pk)")

    def rerun(run):
        assert api.post(f"/runs/{run}/reruns", headers=fans[0]).json()["state"] == "requested"
        index.shell(APPROVE)
        return verdict(run)

    measured = runner_command("measure", examples / "spin.py", "--out", tmp_path / "measured.json", *CPU)
    assert measured.returncode == 0, measured.stdout + measured.stderr
    honest = ingested(bundle := json.loads((tmp_path / "measured.json").read_text()))
    timing = bundle["run"]["spec"]["timing"]
    timing["latencyNs"] = {"mean": timing["latencyNs"]["mean"] // 3}
    # Its own samples would give it away before any rerun.
    del bundle["run"]["spec"]["evidence"]["rawSamples"]
    bundle["artifacts"] = [file for file in bundle["artifacts"] if file["role"] != "raw_samples"]
    boast = ingested(bundle)
    for fan in fans:
        attestation = {"type": "reproduced", "body": "It is that fast here too."}
        assert api.post(f"/runs/{boast}/attestations", json=attestation, headers=fan).status_code == 201
    assert (level(honest), level(boast)) == ("reproducible", "reproducible")

    assert (rerun(honest)["outcome"], level(honest)) == ("reproduced", "verified"), verdict(honest)["reason"]
    # On a crowded machine the kernel is off the CPU for over a fifth of its time, which can excuse a miss.
    assert rerun(boast)["outcome"] in ("slower", "inconclusive", "unconfirmed")
    assert "against a claim of" in verdict(boast)["reason"]
    assert level(boast) == "reproducible"

    (tmp_path / "result.json").write_bytes(loopback.get(verdict(honest)["signedResultUrl"]).content)
    checked = runner_command("verify", tmp_path / "result.json", "--public-key", verdict(honest)["publicKey"])
    assert "Verdict: Reproduced" in checked.stdout
    wait_for(lambda: "To: fan0@example.org" in index.log.read_text())
    index.manage("audit")
