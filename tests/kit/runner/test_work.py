"""Real workers, brokers and kernels against a live index. The tests run the sweep, so none waits for a schedule."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psutil
import pytest
import redis
from django.utils import timezone

from backplane import wakeups
from kernelindex_kit.runner.index import Index, Refused
from reruns.approval import cancel_rerun
from reruns.models import Rerun, SignedResult
from reruns.requesting import request_rerun
from reruns.runners import revoke_runner
from reruns.scheduling import sweep
from reruns.states import send_to_queue
from runs.models import Verdict
from tests.kit.runner.machines import UNRULY, cpu_class, ended, once, publish_cpu_claim
from tests.reruns.fleet import make_runner, publish_claim
from tests.servers import ROOT, Redis, wait_for

pytestmark = pytest.mark.django_db(transaction=True)


def job_processes(runner):
    """Waits until the judge and the candidate are both up."""
    parent = psutil.Process(runner.process.pid)
    return wait_for(lambda: len(children := parent.children(recursive=True)) >= 4 and children)


@pytest.mark.harness
def test_a_killed_runners_job_goes_to_one_of_two_others_and_counts_once(workers, broker, user):
    first, run = workers.start("first", broker), publish_cpu_claim()
    rerun = once(request_rerun(run=run, user=user), "running")
    orphans = job_processes(first)
    first.process.kill()
    wait_for(lambda: all(not one.is_running() or one.status() == psutil.STATUS_ZOMBIE for one in orphans))
    others = [workers.start(name, broker) for name in ("second", "third")]
    Rerun.objects.update(leased_until=timezone.now() - timedelta(seconds=1))
    sweep()
    for _ in range(4):
        send_to_queue(rerun)
    assert (ended(rerun).state, ended(rerun).lost_leases, Verdict.objects.count()) == ("finished", 1, 1)
    assert sorted(other.log.read_text().count("Measuring") for other in others) == [0, 1]


def test_of_eight_claims_at_once_one_gets_the_job(live_server, user):
    rerun, together = request_rerun(run=publish_claim(), user=user), threading.Barrier(8)

    def claim(runner):
        together.wait()
        try:
            return Index(live_server.url, runner.key).post(f"jobs/{rerun.id}/claim", {})["nonce"]
        except Refused:
            return None

    with ThreadPoolExecutor(8) as pool:
        nonces = list(pool.map(claim, [make_runner(f"lab {number}") for number in range(8)]))
    assert list(filter(None, nonces)) == [Rerun.objects.get().nonce]


@pytest.mark.harness
@pytest.mark.one_setup
def test_a_cancel_or_a_revocation_stops_the_job(workers, broker, user, admin):
    runner, run = workers.start("only", broker), publish_cpu_claim(candidate=UNRULY / "hangs.py")
    for stop, state in [
        (lambda rerun: cancel_rerun(rerun=rerun, actor=admin, reason="Enough"), "cancelled"),
        (lambda _: revoke_runner(runner=runner, revoked=True, actor=admin, reason="Leaked"), "approved"),
    ]:
        rerun = once(request_rerun(run=run, user=user), "running")
        stop(rerun)
        wait_for(lambda job=rerun.id: f"Stopped job {job}" in runner.log.read_text())
        assert Rerun.objects.get(pk=rerun.pk).state == state
        assert not psutil.Process(runner.process.pid).children()
    assert not Verdict.objects.exists()


@pytest.mark.harness
@pytest.mark.one_setup
def test_a_worker_that_is_told_to_stop_leaves_its_job_for_another(workers, broker, user):
    runner = workers.start("only", broker)
    rerun = once(request_rerun(run=publish_cpu_claim(candidate=UNRULY / "hangs.py"), user=user), "running")
    job_processes(runner)
    runner.process.terminate()
    assert runner.process.wait(60) == 0
    assert f"Stopped job {rerun.id}" in runner.log.read_text()
    assert Rerun.objects.values_list("state", "lost_leases").get() == ("approved", 0)


@pytest.mark.harness
@pytest.mark.one_setup
def test_a_worker_outlives_kernels_that_fill_memory_or_fork_and_hang(workers, broker, user):
    runner = workers.start("only", broker, "--memory", "1.5", "--timeout", "10")
    claims = [publish_cpu_claim(candidate=UNRULY / name) for name in ("fills_memory.py", "forks.py")]
    full, hung = (ended(request_rerun(run=run, user=user)) for run in claims)
    assert (full.state, full.verdict) == ("failed", None)
    assert "Out of memory" in full.reason
    assert (hung.verdict.outcome, hung.verdict.measurement.status) == ("inconclusive", "timeout")
    # Only the two launchers are left, each inside bubblewrap's two processes.
    assert len(psutil.Process(runner.process.pid).children(recursive=True)) == 6
    assert runner.process.poll() is None


def test_no_page_waits_on_a_silent_broker(client, use_broker, user, monkeypatch):
    asked, answered = threading.Event(), threading.Event()

    def silent(*args, **options):
        asked.set()
        answered.wait(60)
        asked.clear()

    use_broker("memory://")
    monkeypatch.setattr(wakeups.current_app, "send_task", silent)
    client.force_login(user)
    assert client.post(f"{publish_claim().get_absolute_url()}/reruns").status_code == 302
    assert asked.wait(30)
    answered.set()


@pytest.mark.redis
@pytest.mark.harness
def test_a_request_made_with_redis_down_is_served_later_under_the_documented_acl(
    workers, use_broker, client, user, caplog
):
    acl = re.search(r"^ *user (gpu-1 on .*)$", (ROOT / "docs/runners.md").read_text(), re.MULTILINE)[1]
    server = Redis("--user", *acl.replace("nvidia-h200", cpu_class()).split())
    use_broker(server.url)
    run = publish_cpu_claim()
    client.force_login(user)
    assert "Cancel my request" in client.post(f"{run.get_absolute_url()}/reruns", follow=True).text
    wait_for(lambda: "The broker did not take" in caplog.text)

    workers.callback(server.start().stop)
    confined = server.url.replace("//", "//gpu-1:PASSWORD@")
    runner = workers.start("only", confined)
    server.stop()
    server.start()
    wait_for(lambda: sweep() or Rerun.objects.get().state != "approved" or runner.process.poll() is not None)
    assert runner.process.poll() is None
    assert ended(Rerun.objects.get()).state == "finished"
    assert redis.from_url(server.url).acl_log() == []
    for queue in ("index", "runner.nvidia-b200", "_kombu.binding.index"):
        with pytest.raises(redis.exceptions.NoPermissionError):
            redis.from_url(confined).lpush(queue, "task")

    again = Index(workers.index_url, runner.key).post("results", json.loads(SignedResult.objects.get().text))
    assert again == {"verdict": Verdict.objects.get().outcome}
