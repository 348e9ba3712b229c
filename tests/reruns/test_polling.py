import pytest

from reruns import polling, states, tasks
from reruns.leases import record_heartbeat
from reruns.models import Rerun, Runner
from reruns.requesting import open_rerun, request_rerun
from reruns.runners import pause_runner
from tests.reruns.fleet import HARDWARE, make_runner, post_as, publish_claim, start_job


def poll(client, runner, **changes):
    return post_as(client, runner, "poll", {"hardware": HARDWARE, "standingBy": False, "trustedOnly": False} | changes)


def test_a_poll_names_the_first_in_the_queue_and_leases_nothing(client, run, runner, user, django_assert_num_queries):
    open_rerun(run=publish_claim(1000), automatic=True)
    asked = request_rerun(run=run, user=user)
    with django_assert_num_queries(3):
        assert poll(client, runner).json() == {"job": str(asked.id), "paused": False}
    assert Runner.objects.get().is_online
    assert not Rerun.objects.filter(state="running").exists()


def test_a_second_poll_within_a_second_is_told_when_to_come_back(client, runner):
    poll(client, runner)
    refused = poll(client, runner)
    assert (refused.status_code, refused["Retry-After"]) == (429, "1")
    assert poll(client, make_runner("two")).status_code == 200


def test_a_runner_that_is_paused_stands_by_or_has_other_hardware_gets_nothing(client, run, runner, admin):
    open_rerun(run=run)
    pause_runner(runner=runner, paused=True, actor=admin, reason="Maintenance")
    assert poll(client, runner).json() == {"job": None, "paused": True}
    assert poll(client, make_runner("two"), standingBy=True).json()["job"] is None
    assert "is now “nvidia-b200”" in poll(client, make_runner("three"), hardware="nvidia-b200").json()["detail"]
    assert "Standing by" in client.get("/reruns").text
    assert not Runner.objects.online().exists()


def test_a_runner_with_no_sandbox_is_offered_only_trusted_code(client, submitted, runner):
    Rerun.objects.create(run=submitted, hardware_id=HARDWARE, state="approved", asked_for=True)
    trusted = open_rerun(run=publish_claim(1000), automatic=True)
    assert poll(client, runner, trustedOnly=True).json()["job"] == str(trusted.id)


def test_celery_finds_work_for_a_runner_that_has_just_come_online(client, run, runner, monkeypatch):
    woken = []
    monkeypatch.setattr(polling, "wake", woken.append)
    assert poll(client, runner).json()["job"] is None
    assert woken == [tasks.fill_idle_runners.name]
    tasks.fill_idle_runners()
    Runner.objects.update(polled_at=None)
    assert poll(client, runner).json()["job"] == str(Rerun.objects.get(run=run).id)


def test_no_message_piles_up_on_a_queue_that_nobody_listens_to(client, run, runner, user, monkeypatch):
    sent = []
    monkeypatch.setattr(states, "wake", lambda task, job, queue: sent.append(job))
    poll(client, runner)
    rerun = request_rerun(run=run, user=user)
    tasks.sweep()
    assert sent == []
    record_heartbeat(runner=runner, nonce="")
    tasks.sweep()
    assert sent == [str(rerun.id)]


@pytest.mark.parametrize(("holder", "status", "state"), [(True, 200, "approved"), (False, 409, "running")])
def test_only_its_holder_hands_a_job_back_and_that_costs_no_attempt(client, run, runner, holder, status, state):
    _, job = start_job(run, runner)
    caller = runner if holder else make_runner("two")
    assert post_as(client, caller, f"jobs/{job.id}/hand-back", {"nonce": job.nonce}).status_code == status
    assert Rerun.objects.values_list("state", "reason", "lost_leases").get() == (state, "", 0)
