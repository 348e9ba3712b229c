import json
import os
import signal
import tarfile
from dataclasses import replace

import pytest

from kernelindex_kit.harness import describe_environment
from kernelindex_kit.harness.subjects import module_subject
from kernelindex_kit.host_check import steps
from kernelindex_kit.host_check.ending import Ending
from kernelindex_kit.host_check.trials import SPIN, Caught
from kernelindex_kit.importers.measurement import bundle_of
from kernelindex_kit.records.job import Job, parse_claim
from kernelindex_kit.records.signed_result import parse_result
from kernelindex_kit.runner import cli
from kernelindex_kit.runner.commands import check
from kernelindex_kit.runner.keys import make_key
from tests.kit.harness.measuring import CPU, measured


@pytest.fixture
def run_check(tmp_path):
    """Gives the exit status and the archive's files."""
    make_key(tmp_path / "key")

    def run(*files, minutes=10):
        options = ["--out", tmp_path / "out", "--minutes", minutes, "--key", tmp_path / "key"]
        status = cli.main(["check", *map(str, [*options, *files]), "--device", "cpu", "--threads", "1"])
        with tarfile.open(tmp_path / "out/check.tar.gz") as archive:
            texts = {file.name: archive.extractfile(file).read().decode() for file in archive if file.isfile()}
        return status, texts

    return run


@pytest.fixture
def plan(monkeypatch):
    """Puts these functions in place of the check's own steps."""

    def use(**functions):
        planned = [steps.Step(name, function) for name, function in functions.items()]
        monkeypatch.setattr(check, "steps_for", lambda host, scratch: planned)

    return use


def passes():
    return Ending("passed", "It works.")


def test_without_bubblewrap_it_proves_the_rest_and_reruns_only_trusted_jobs(run_check, tmp_path, monkeypatch):
    subject = module_subject(SPIN)
    bundle = bundle_of(measured(subject), subject.operation, subject.workload, subject.implementation, subject.files)
    trusted = Job("01a2e9bb-93e9-791f-8a1a-ab59540e2219", "a" * 32, True, parse_claim(bundle.document))
    jobs = {
        "trusted": trusted.document,
        "stranger": replace(trusted, nonce="b" * 32, trusted=False).document,
        "bad": [],
    }
    for name, document in jobs.items():
        (tmp_path / name).write_text(json.dumps(document))
    monkeypatch.setattr(steps, "TRIALS", [Caught("cheats/partial_output")])
    monkeypatch.setattr(steps, "_CPU_SIZES", [1024])
    monkeypatch.setenv("PATH", str(tmp_path))

    status, files = run_check(tmp_path / "bad", tmp_path / "stranger", tmp_path / "trusted")

    entries = json.loads(files.pop("steps.json"))["entries"]
    assert status == 1
    assert {name.removeprefix(bundle.run.title): entry["state"] for name, entry in entries.items()} == {
        "device": "passed",
        "sandbox": "failed",
        "shared buffers": "passed",
        "agreement on 1,024 floats": "measured",
        "cheats/partial_output": "passed",
        "bad": "failed",
        " (bbbbbbbb)": "failed",
        " (aaaaaaaa)": "measured",
    }
    assert "bubblewrap is not installed" in files.pop("report.md")
    (result,) = (parse_result(json.loads(text)) for text in files.values())
    assert (result.nonce, result.measurement["sandboxed"]) == (trusted.nonce, False)


def test_a_step_that_breaks_stops_no_other_and_only_it_is_taken_again(run_check, plan):
    plan(first=lambda: 1 / 0, second=passes)
    status, files = run_check()
    assert status == 1
    assert "| first | failed | 0.0 | ZeroDivisionError: division by zero |" in files["report.md"]

    plan(first=passes, second=lambda: 1 / 0)
    status, files = run_check()
    assert status == 0
    assert "Steps: 3 passed." in files["report.md"]


def test_what_was_proved_without_the_sandbox_is_proved_again_once_it_works(run_check, monkeypatch):
    sandboxed = []

    def try_shared_buffers(host):
        sandboxed.append(host.sandbox)
        return passes()

    monkeypatch.setattr(steps, "_try_shared_buffers", try_shared_buffers)
    monkeypatch.setattr(steps, "describe_environment", lambda machine, sandboxed: None)
    monkeypatch.setattr(steps, "TRIALS", [])
    monkeypatch.setattr(steps, "_CPU_SIZES", [])
    monkeypatch.setattr(steps, "sandbox_problem", lambda: "bubblewrap is not installed.")
    run_check()
    run_check()
    assert sandboxed == [False]

    monkeypatch.setattr(steps, "sandbox_problem", lambda: "")
    run_check()
    status, _ = run_check()
    assert (status, sandboxed) == (0, [False, True])


def test_it_leaves_its_archive_when_it_is_told_to_stop(run_check, plan):
    plan(first=lambda: os.kill(os.getpid(), signal.SIGTERM) or passes(), second=passes)
    status, files = run_check()
    assert status == 1
    assert "Steps: 2 passed, 1 not reached." in files["report.md"]


def test_a_step_that_runs_out_of_time_is_given_up_and_not_called_failed(run_check, monkeypatch):
    describe_environment(CPU)
    monkeypatch.setattr(steps, "_try_sandbox", lambda host: passes())
    status, files = run_check(minutes=0.005)
    assert status == 1
    assert "| shared buffers | not reached |" in files["report.md"]


def test_it_does_not_resume_the_check_of_another_device(run_check, plan, tmp_path):
    plan(first=passes)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/steps.json").write_text(json.dumps({"machine": {"device": "Another card"}, "entries": {}}))
    status, files = run_check()
    assert status == 1
    assert "This folder holds a check of Another card" in files["report.md"]


def test_what_passed_under_other_software_is_proved_again(run_check, plan, tmp_path):
    plan(first=passes)
    run_check()
    saved = json.loads((tmp_path / "out/steps.json").read_text())
    saved["machine"]["framework.version"] = "2.5.0"
    (tmp_path / "out/steps.json").write_text(json.dumps(saved))

    plan(first=lambda: Ending("failed", "It no longer works."))
    status, files = run_check()
    assert status == 1
    assert "It no longer works." in files["report.md"]
