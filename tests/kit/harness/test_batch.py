import json
import os
from contextlib import closing

import psutil
import pytest

from kernelindex_kit.harness import Batch, RunnerTrouble, batch
from tests.kit.harness.measuring import CPU, ending, kernel, measured, on_both, written

UNTOUCHED = {"files": [], "patch": False, "segment": False, "niceness": os.nice(0), "capabilities": 0, "writable": []}


def look_around(**options):
    measurement = kernel("unruly/looks_around.py", samples=1, **options)
    assert ending(measurement) == ("passed", "passed"), measurement["log"]
    return json.loads(measurement["log"])


def descendants():
    return set(psutil.Process().children(recursive=True))


@on_both
def test_a_job_leaves_nothing_for_the_next_though_the_same_launchers_start_both(machine):
    first = look_around(machine=machine)
    launchers = descendants()
    second = look_around(machine=machine)
    assert first == second == UNTOUCHED | {"processes": 2}
    assert descendants() == launchers


def test_where_a_job_cannot_have_namespaces_of_its_own_no_launcher_outlives_it(monkeypatch):
    monkeypatch.setattr(batch, "can_isolate_jobs", lambda: False)
    before = descendants()
    with closing(Batch()) as plain:
        assert look_around(batch=plain) == UNTOUCHED | {"processes": 3}
        assert descendants() == before


def test_untrusted_code_never_gets_a_launcher_that_was_started_without_a_sandbox(tmp_path):
    secret = tmp_path / "secret"
    secret.touch()
    subject = written(tmp_path, "x * x", new=f"print(os.path.exists('{secret}')) or x * x")
    unconfined = measured(subject, samples=1, trusted=True, sandbox=False)
    with pytest.raises(RunnerTrouble, match="needs the sandbox"):
        measured(subject, samples=1, sandbox=False)
    confined = measured(subject, samples=1, machine=CPU)
    assert (unconfined["sandboxed"], set(unconfined["log"].split())) == (False, {"True"})
    assert (confined["sandboxed"], set(confined["log"].split())) == (True, {"False"})


def test_a_kernel_that_the_system_kills_is_the_runners_trouble_and_the_next_still_runs(tmp_path):
    with pytest.raises(RunnerTrouble, match="The system killed a process"):
        measured(written(tmp_path, "x * x", new="os.kill(os.getpid(), 9)"))
    assert ending(measured(written(tmp_path, "x * x"), samples=1)) == ("passed", "passed")
