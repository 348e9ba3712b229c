"""`join` and `work` in this process, against a live index over TLS. The GPU and the measuring are made up."""

import json
import os
import signal
import threading
import time
from types import SimpleNamespace

import pytest
from django.db import connection
from django.utils import timezone

from kernelindex_kit.harness import Batch, Cancelled, RunnerTrouble, machine
from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.records.job import Job
from kernelindex_kit.runner import cli, lent_card, polling, serving, worker
from kernelindex_kit.runner.commands import join
from kernelindex_kit.runner.index import Index, IndexTrouble, require_private_connection
from reruns import polling as answering
from reruns.models import Invitation, Rerun, Runner
from reruns.requesting import open_rerun
from reruns.runners import revoke_runner
from tests.reruns.fleet import GPU, make_measurement, publish_claim
from tests.servers import wait_for

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.one_setup]

# Descriptions of machines are cached, and no other test asks for this many threads.
THREADS = ["--threads", "77"]
OWNERS_PROCESS = 5_000_001


@pytest.fixture(autouse=True)
def host(monkeypatch, tmp_path):
    """cuda:0 is an H100, the sandbox hides cuda:1, and `auto` finds only a CPU. `measure` stands for the harness."""
    host = SimpleNamespace(sandbox_problem="", measure=make_measurement, key=tmp_path / "home/runner.key")

    def answer(asked, arguments, *, sandboxed):
        if sandboxed and asked.device == "cuda:1":
            raise RunnerTrouble("PyTorch cannot use the device")
        hardware = {"vendor": "cpu", "product": "Some CPU"} if asked.device == "auto" else hardware_named(GPU)
        return json.dumps({"hardware": hardware, "software": {}})

    monkeypatch.delenv("KERNELINDEX_URL")
    monkeypatch.setenv("KERNELINDEX_RUNNER_KEY", str(host.key))
    monkeypatch.setattr(machine, "_ask_pytorch", answer)
    monkeypatch.setattr(serving, "sandbox_problem", lambda: host.sandbox_problem)
    monkeypatch.setattr(Batch, "measure", lambda _, task: host.measure(task))
    monkeypatch.setattr(answering, "LEAST_SECONDS_BETWEEN_POLLS", 0)
    monkeypatch.setattr(join, "SECONDS_BETWEEN_ATTEMPTS", 0)
    monkeypatch.setattr(lent_card, "SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr(worker, "HEARTBEAT_SECONDS", 0.1)
    for wait in ("SHORTEST_WAIT", "LONGEST_WAIT", "LONGEST_WAIT_IN_TROUBLE"):
        monkeypatch.setattr(polling, wait, 0.02)
    return host


@pytest.fixture
def enrol(front, link):
    def run(*options):
        trust = ["--ca-file", str(front.certificate)]
        return cli.main(["join", link, "--enrol-only", "--device", "cuda:0", *THREADS, *trust, *options])

    return run


def work_while(steps, ending=signal.SIGTERM):
    """Runs a bare `work`, and signals it once `steps` has returned in another thread."""
    faults = []

    def drive():
        try:
            wait_for(lambda: Runner.objects.filter(polled_at__isnull=False).exists(), 20)
            steps()
        except Exception as fault:
            faults.append(fault)
        connection.close()
        os.kill(os.getpid(), ending)

    usual = signal.signal(ending, lambda *_: None)
    driver = threading.Thread(target=drive)
    driver.start()
    status = cli.main(["work"])
    driver.join()
    signal.signal(ending, usual)
    assert (status, faults) == (0, [])


def wait_for_state(state, count=1):
    wait_for(lambda: Rerun.objects.filter(state=state).count() == count, 20)


def hang(task):
    while not task.cancelled():
        time.sleep(0.01)
    raise Cancelled


def test_after_a_restart_a_bare_command_outwaits_the_index_and_goes_on(enrol, front, host, monkeypatch):
    assert enrol() == 0
    assert {file.stat().st_mode & 0o777 for file in host.key.parent.iterdir()} == {0o600}
    assert "kij_" not in "".join(file.read_text() for file in host.key.parent.iterdir())
    monkeypatch.setenv("REDIS_URL", "the lender's own")
    open_rerun(run=publish_claim())
    front.errors += [502, 404, 429, 503]
    front.answers_to_lose += ["poll", "results"]
    work_while(lambda: wait_for(lambda: front.asked.count("results") == 2, 20))
    assert Rerun.objects.get().verdict.operator == "example lab"


def test_a_lost_answer_to_the_enrolment_strands_nobody(enrol, front, capsys):
    front.answers_to_lose += ["enrolment"] * join.ENROLMENT_ATTEMPTS
    assert enrol() == 2
    assert "Run the same command again" in capsys.readouterr().err
    work_while(lambda: None)
    front.answers_to_lose.append("enrolment")
    assert enrol() == 0
    assert Runner.objects.count() == 1


def test_a_host_that_is_not_fit_leaves_the_invitation_unused(enrol, front, link, host, capsys):
    def refusal(status):
        assert status == 2
        return capsys.readouterr().err

    assert "CERTIFICATE_VERIFY_FAILED" in refusal(cli.main(["join", link]))
    assert "is not a certificate" in refusal(enrol("--ca-file", __file__))
    assert "finds no GPU" in refusal(enrol("--device", "auto"))
    assert "In the sandbox, PyTorch cannot use the device" in refusal(enrol("--device", "cuda:1"))
    host.sandbox_problem = "bubblewrap is not installed."
    assert "--allow-no-sandbox" in refusal(enrol())
    assert "enrolment" not in front.asked
    assert "has joined no index" in refusal(cli.main(["work"]))
    assert enrol("--allow-no-sandbox") == 0


def test_a_used_or_expired_invitation_is_refused_before_any_check(enrol, host, tmp_path, capsys):
    Invitation.objects.update(expires_at=timezone.now())
    assert enrol() == 2
    assert "This invitation expired on" in capsys.readouterr().err
    Invitation.objects.update(expires_at="2999-01-01T00:00Z")
    assert enrol("--key", str(tmp_path / "first.key")) == 0
    assert f"work --key {tmp_path / 'first.key'}" in capsys.readouterr().out
    assert enrol() == 2
    assert capsys.readouterr() == (
        "",
        "This invitation has been used, and each admits one machine. Ask the index's admin for a new one.\n",
    )


@pytest.mark.parametrize(
    "spoil", [lambda link: link[:-1], lambda link: link.partition("#")[0], lambda link: link[-52:]]
)
def test_a_link_that_is_cut_short_is_refused_without_being_repeated(front, link, spoil, capsys):
    assert cli.main(["join", spoil(link)]) == 2
    error = capsys.readouterr().err
    assert "link" in error
    assert "kij_" not in error
    assert front.asked == []


def test_plain_http_is_only_for_loopback():
    for url in ("https://index.example.org", "http://127.0.0.1:8000", "http://localhost", "http://[::1]:8000"):
        assert require_private_connection(url) is None
    for url in (
        "http://index.example.org",
        "http://127.0.0.1.example.org",
        "http://localhost@example.org",
        "ftp://[",
        "",
    ):
        with pytest.raises(IndexTrouble, match="must start with https://"):
            require_private_connection(url)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_hands_the_job_back(enrol, host, ending):
    enrol()
    open_rerun(run=publish_claim())
    host.measure = hang
    work_while(lambda: wait_for_state("running"), ending)
    assert Rerun.objects.values_list("state", "lost_leases").get() == ("approved", 0)


def test_a_job_keeps_its_lease_while_it_downloads(enrol, monkeypatch):
    post = Index.post
    renewed = []

    def post_slowly(index, endpoint, document):
        reply = post(index, endpoint, document)
        if endpoint.endswith("/claim"):
            granted_until = Rerun.objects.get().leased_until
            renewed.append(wait_for(lambda: Rerun.objects.get().leased_until > granted_until, 10))
        return reply

    monkeypatch.setattr(Index, "post", post_slowly)
    enrol()
    open_rerun(run=publish_claim(), automatic=True)
    work_while(lambda: wait_for_state("finished"))
    assert renewed == [True]


def test_the_index_cannot_make_a_lender_run_code_unconfined(enrol, host):
    enrol()
    open_rerun(run=publish_claim())
    tasks = []
    host.measure = lambda task: tasks.append(task) or make_measurement(task)
    work_while(lambda: wait_for_state("finished"))
    assert [(task.trusted, task.sandbox) for task in tasks] == [(False, True)]


def test_a_revoked_runner_stops_and_says_why(enrol, admin, capsys):
    enrol()
    revoke_runner(runner=Runner.objects.get(), revoked=True, actor=admin, reason="Stolen")
    assert cli.main(["work"]) == 2
    assert "has been revoked" in capsys.readouterr().err


def test_a_broken_machine_rests_before_it_fails_the_whole_queue(enrol, host, caplog):
    def broken(task):
        raise RunnerTrouble("The driver has gone.")

    enrol()
    host.measure = broken
    for ns in (1000, 2000, 3000, 4000):
        open_rerun(run=publish_claim(ns))
    work_while(lambda: wait_for(lambda: "3 jobs in a row have failed" in caplog.text, 20))
    assert Rerun.objects.filter(state="approved").count() == 1


def test_a_job_from_a_newer_index_fails_with_that_cause(enrol, monkeypatch):
    enrol()
    open_rerun(run=publish_claim())
    as_today = Job.document.fget
    monkeypatch.setattr(Job, "document", property(lambda job: as_today(job) | {"novelty": 1}))
    work_while(lambda: wait_for_state("failed"))
    assert "kit may be older than the index" in Rerun.objects.get().reason


def test_the_owners_work_comes_first_and_costs_the_job_nothing(enrol, host, gpu):
    enrol("--when-idle", "--idle-seconds", "0.1")
    open_rerun(run=publish_claim())
    gpu.computing = [OWNERS_PROCESS]
    host.measure = hang

    def owner_comes_and_goes():
        assert (Runner.objects.get().status, Rerun.objects.get().state) == ("standing by", "approved")
        gpu.computing = []
        wait_for_state("running")
        gpu.computing = [OWNERS_PROCESS, OWNERS_PROCESS + 1, OWNERS_PROCESS + 2]
        wait_for_state("approved")
        host.measure = make_measurement
        gpu.computing = []
        wait_for_state("finished")

    work_while(owner_comes_and_goes)
    assert Rerun.objects.get().lost_leases == 0


def test_a_job_that_runs_out_of_memory_because_the_owner_began_is_not_blamed(enrol, host, gpu):
    def crowded_out(task):
        gpu.computing = [OWNERS_PROCESS]
        raise RunnerTrouble("Out of memory")

    enrol("--when-idle")
    open_rerun(run=publish_claim())
    host.measure = crowded_out
    work_while(lambda: wait_for(lambda: Runner.objects.get().standing_by, 20))
    assert Rerun.objects.values_list("state", "lost_leases").get() == ("approved", 0)


def test_a_job_that_passes_for_the_owner_is_not_handed_back_for_ever(enrol, host, gpu):
    def draws(task):
        gpu.drawing = [OWNERS_PROCESS]
        try:
            hang(task)
        finally:
            gpu.drawing = []

    enrol("--when-idle", "--idle-seconds", "0.01")
    open_rerun(run=publish_claim())
    host.measure = draws
    work_while(lambda: wait_for_state("failed"))
    assert "ended with it" in Rerun.objects.get().reason
