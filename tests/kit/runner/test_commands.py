import json
from importlib.util import find_spec
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from accounts.tokens import create_token
from kernelindex_kit.harness import machine
from kernelindex_kit.runner import cli
from kernelindex_kit.runner.commands import reproduce
from kernelindex_kit.runner.index import Index, Refused
from kernelindex_kit.runner.terminal import say
from reruns.approval import cancel_rerun
from reruns.models import Rerun
from reruns.requesting import request_rerun
from runs.models import Verdict
from tests.kit.runner.machines import CPU, cpu_class, publish_cpu_claim, register_cpu, runner_command
from tests.records import fresh, make_run
from tests.reruns.fleet import make_result, make_runner, publish_claim, start_job

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.mark.harness
@pytest.mark.one_setup
def test_doctor_makes_a_private_key_and_the_command_that_registers_it(tmp_path, live_server, capsys):
    doctor = ["doctor", "--json", "--key", str(tmp_path / "new/key"), *CPU]
    assert cli.main([*doctor, "--index", live_server.url]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["hardware"], (tmp_path / "new/key").stat().st_mode & 0o777) == (cpu_class(), 0o600)
    call_command(*report["problems"][0].partition("runs: kernelindex ")[2].split())
    assert cli.main([*doctor, "--index", live_server.url]) == 0


@pytest.mark.harness
@pytest.mark.one_setup
def test_doctor_reports_a_pytorch_that_the_sandbox_cannot_use(tmp_path, monkeypatch, capsys):
    hiding_pytorch = machine.sandbox_command(hidden=[Path(find_spec("torch").origin).parent], gpu=False)
    monkeypatch.setattr(machine, "sandbox_command", lambda **_: hiding_pytorch)
    assert cli.main(["doctor", "--key", str(tmp_path / "key"), "--device", "cpu", "--threads", "3"]) == 1
    assert "To fix: In the sandbox, PyTorch cannot use the device" in capsys.readouterr().out


@pytest.mark.harness
@pytest.mark.one_setup
def test_job_files_go_out_and_only_their_own_results_come_back(tmp_path, live_server, user, admin, capsys):
    runner, jobs = register_cpu(tmp_path / "vault.key"), tmp_path / "jobs"
    rerun, other = (request_rerun(run=publish_cpu_claim(ns), user=user) for ns in (5_000_000, 5_000_001))
    call_command("export_jobs", "vault", jobs)
    run_job = [
        "run-job",
        *map(str, jobs.glob(f"{rerun.id}.*spin*.job.json")),
        "--key",
        str(tmp_path / "vault.key"),
        *CPU,
    ]
    assert cli.main(run_job) == 0
    [file] = jobs.glob("*.result.json")
    text, other = file.read_text(), Rerun.objects.get(pk=other.pk)
    assert cli.main(run_job) == 0
    assert file.read_text() == text

    changed = text.replace('"samplesNs": [', '"samplesNs": [1', 1)
    replayed = text.replace(str(rerun.id), str(other.id)).replace(json.loads(text)["result"]["nonce"], other.nonce)
    for forged in (changed, replayed):
        with pytest.raises(Refused, match="signature: does not match"):
            Index(live_server.url, runner.key).post("results", json.loads(forged))
        (tmp_path / "forged.json").write_text(forged)
        assert cli.main(["verify", str(tmp_path / "forged.json")]) == 2
    assert not Verdict.objects.exists()

    with pytest.raises(CommandError, match="1 of 3 results were refused"):
        call_command("import_results", tmp_path / "forged.json", jobs, file)
    assert Verdict.objects.get().rerun == rerun
    capsys.readouterr()
    assert cli.main(["verify", str(file), "--public-key", runner.public_key]) == 0
    assert Verdict.objects.get().reason in capsys.readouterr().out
    assert cli.main(["verify", str(file), "--public-key", "ab" * 32]) == 2


def test_a_result_posted_after_a_cancel_is_refused(live_server, admin):
    rerun, job = start_job(publish_claim(), runner := make_runner())
    cancel_rerun(rerun=rerun, actor=admin, reason="Not now")
    with pytest.raises(Refused, match="cancelled"):
        Index(live_server.url, runner.key).post("results", make_result(job, runner))


@pytest.mark.harness
@pytest.mark.one_setup
def test_reproduce_asks_measures_and_attests_without_changing_the_level(live_server, client, user):
    run = publish_cpu_claim(timer="wall_clock_warm_cache")
    token = create_token(user=user, name="cli", scopes=["attest"])
    url = f"{live_server.url}{run.get_absolute_url()}#reruns"
    declined = runner_command("reproduce", url, "--show-code", input="n\n")
    assert (declined.returncode, "Verdict" in declined.stdout) == (1, False)
    assert all(words in declined.stdout for words in ("KernelIndex examples", "perf_counter"))
    done = runner_command("reproduce", url, input="y\ny\n", KERNELINDEX_TOKEN=token)
    assert "Posted: " in done.stdout, done.stdout + done.stderr
    for words in ("a warm cache, as the claim was", "By the judge's clock: no more than", "× the reference"):
        assert words in done.stdout
    attestation = run.notes.get()
    assert (len(attestation.samples_ns), attestation.environment["hardware"]["count"]) == (100, 1)
    assert fresh(run).standing.level.label == "Reproducible"


def test_reproduce_runs_nothing_without_a_sandbox_whatever_the_index_says(live_server, monkeypatch, capsys):
    monkeypatch.setattr(reproduce, "sandbox_problem", lambda: "bubblewrap is not installed.")
    assert cli.main(["reproduce", live_server.url + publish_claim().get_absolute_url(), "--yes"]) == 2
    assert "--allow-no-sandbox" in capsys.readouterr().err


def test_bad_input_gets_its_cause_and_no_traceback(live_server, tmp_path, capsys):
    for name, text in {"empty": "", "list": "[]", "short.key": "abcd", "open.key": "ab" * 32}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o644 if name == "open.key" else 0o600)
    for arguments, cause in [
        (["verify", tmp_path / "empty"], "is not valid JSON"),
        (["verify", tmp_path / "list"], "must be an object"),
        (["verify", tmp_path / "absent"], "No such file"),
        (["run-job", "job", "--key", tmp_path / "absent"], "There is no key"),
        (["run-job", "job", "--key", tmp_path / "short.key"], "is not a runner's key"),
        (["run-job", "job", "--key", tmp_path / "open.key"], "chmod 600"),
        (["work", "--index", live_server.url, "--broker", "amqp://"], "Name the index's broker"),
        (["reproduce", "runs/1"], "is not the address of a run"),
        (["reproduce", live_server.url + make_run().get_absolute_url()], "names no source code"),
    ]:
        assert cli.main(list(map(str, arguments))) == 2
        assert cause in capsys.readouterr().err


def test_a_strangers_text_cannot_drive_the_terminal(capsys):
    say("safe\x1b[2K\rlie\u202e")
    assert capsys.readouterr().out == "safe\\x1b[2K\\rlie\\u202e\n"
