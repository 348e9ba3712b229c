from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from accounts.models import Mail
from backplane.refusal import Refusal
from reruns import states, tasks
from reruns.leases import claim_job, record_heartbeat, waiting_for
from reruns.models import Rerun
from reruns.requesting import open_rerun, request_rerun
from reruns.runners import pause_runner
from tests.reruns.fleet import HARDWARE, SPIN, make_runner, publish_claim, rerun_fully, start_job


@pytest.fixture
def sent(monkeypatch):
    messages = []
    monkeypatch.setattr(states, "wake", lambda task, *args, queue: messages.append((queue, *args)))
    return messages


def lapse():
    Rerun.objects.filter(state="running").update(leased_until=timezone.now() - timedelta(seconds=1))


def test_only_the_id_goes_on_the_queue_of_the_hardware_class(run, user, sent):
    rerun = request_rerun(run=run, user=user)
    assert sent == [(f"runner.{HARDWARE}", str(rerun.id))]


def test_a_lost_lease_goes_back_three_times_at_most(run, runner, user):
    rerun, after = request_rerun(run=run, user=user), []
    for _ in range(4):
        claim_job(rerun=rerun, runner=runner)
        lapse()
        tasks.sweep()
        after.append(Rerun.objects.get().state)
    assert after == ["approved", "approved", "approved", "failed"]
    assert "fell silent" in Mail.objects.get().body


def test_a_heartbeat_keeps_only_the_runners_own_lease(run, runner):
    _, job = start_job(run, runner)
    lapse()
    assert not record_heartbeat(runner=make_runner("two"), nonce=job.nonce)
    assert record_heartbeat(runner=runner, nonce=job.nonce)
    tasks.sweep()
    assert Rerun.objects.get().state == "running"


def test_the_sweep_sends_one_job_for_each_idle_runner_and_peoples_first(run, runner, user, sent):
    queued = [open_rerun(run=publish_claim(ns), automatic=True) for ns in (1000, 2000, 3000)]
    asked = request_rerun(run=run, user=user)
    sent.clear()
    tasks.sweep()
    assert sent == []
    for online in (runner, make_runner("two"), busy := make_runner("three")):
        record_heartbeat(runner=online, nonce="")
    claim_job(rerun=queued[0], runner=busy)
    tasks.sweep()
    assert [job for _, job in sent] == [str(asked.id), str(queued[1].id)]


def test_a_paused_runner_or_one_of_another_class_gets_nothing(run, runner, admin):
    pause_runner(runner=runner, paused=True, actor=admin, reason="Maintenance")
    for unfit in (runner, make_runner("two", "nvidia-h200")):
        with pytest.raises(Refusal, match="does not serve"):
            start_job(run, unfit)


def test_idle_runners_get_unverified_trusted_runs_best_ranked_and_oldest_first(runner, user, tmp_path):
    def claim(ns, year, **options):
        return publish_claim(ns, observedAt=f"{year}-01-01T00:00:00Z", **options)

    slower = tmp_path / "slower.py"
    slower.write_text(SPIN.read_text().replace("class Model(", "class ModelNew("))
    second = claim(2000, 2020, candidate=slower)
    newer, older = claim(1000, 2025), claim(1000, 2024, software={"driver": "1"})
    claim(3000, 2019, source="community", submitter=user, software={"driver": "2"})
    record_heartbeat(runner=runner, nonce="")
    taken = []
    for _ in range(4):
        tasks.fill_idle_runners()
        tasks.fill_idle_runners()
        taken += [rerun_fully(rerun.run, runner, check="unproven").run for rerun in list(waiting_for(runner))]
    assert taken == [older, newer, second]


def test_a_runner_for_requests_only_is_left_idle(run):
    record_heartbeat(runner=make_runner(keep_busy=False), nonce="")
    tasks.fill_idle_runners()
    assert not Rerun.objects.exists()


def test_one_command_queues_a_source_and_says_what_it_left_out(run, capsys):
    publish_claim(gpu="H100")
    for _ in range(2):
        call_command("queue_source", "examples")
    assert Rerun.objects.get().state == "approved"
    assert "1 left out: The claim names its hardware only as" in capsys.readouterr().out
    with pytest.raises(CommandError, match="It has: examples"):
        call_command("queue_source", "exmaples")
