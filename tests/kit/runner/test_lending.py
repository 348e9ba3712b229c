"""From an invitation to a verdict, with a real runner process and a real kernel."""

import os
import subprocess

import pytest

from reruns.models import Runner
from reruns.requesting import request_rerun
from tests.kit.runner.machines import CPU, RUNNER, publish_cpu_claim
from tests.servers import ROOT, stop, wait_for

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.harness, pytest.mark.one_setup]


def test_a_runner_that_knows_only_the_link_joins_takes_a_job_and_returns_a_verdict(front, link, user, tmp_path):
    rerun = request_rerun(run=publish_cpu_claim(), user=user)
    home = tmp_path / "home"
    home.mkdir()
    # It has no broker's address, no database's and no folder of the index's.
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT / "kit")}
    command = [*RUNNER, "join", link, "--ca-file", front.certificate, *CPU]
    log = tmp_path / "runner.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=environment, cwd=home, stdout=output, stderr=output)
    try:
        wait_for(lambda: f"Job {rerun.id}" in log.read_text() or process.poll() is not None, 240)
    finally:
        stop(process)

    rerun.refresh_from_db()
    assert (process.returncode, rerun.state) == (0, "finished"), log.read_text()
    assert (rerun.runner, rerun.verdict.operator) == (Runner.objects.get(), "example lab")
    assert rerun.verdict.measurement.status == "passed"
    assert "this starts it: kernelindex-runner work\n" in log.read_text()
    assert "kij_" not in log.read_text()
