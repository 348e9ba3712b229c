from contextlib import closing

import psutil
import pytest

from kernelindex_kit.harness import Batch, RunnerTrouble
from tests.kit.harness.measuring import CPU, written

LEAVES_TRACES = "open('/tmp/trace', 'w').close() or setattr(torch, 'trace_left', True) or x * x"
LOOKS_FOR_TRACES = "print(os.path.exists('/tmp/trace'), hasattr(torch, 'trace_left')) or x * x"


@pytest.fixture
def batch(monkeypatch):
    """It keeps a spare pair, as a batch on a GPU does."""
    monkeypatch.setattr(Batch, "_spares_beside", lambda self, job: 1)
    before = set(psutil.Process().children(recursive=True))
    with closing(Batch()) as batch:
        yield batch
    assert set(psutil.Process().children(recursive=True)) <= before


def test_a_job_leaves_nothing_for_the_next_though_both_were_running(batch, tmp_path):
    first = batch.measure(written(tmp_path, "x * x", new=LEAVES_TRACES).task(machine=CPU, samples=1))
    second = batch.measure(written(tmp_path, "x * x", new=LOOKS_FOR_TRACES).task(machine=CPU, samples=1))
    assert (first["status"], second["status"]) == ("passed", "passed")
    assert set(second["log"].splitlines()) == {"False False"}


def test_untrusted_code_never_gets_a_spare_that_was_started_without_a_sandbox(batch, tmp_path):
    subject = written(tmp_path, "x * x")
    assert not batch.measure(subject.task(machine=CPU, samples=1, trusted=True, sandbox=False))["sandboxed"]
    with pytest.raises(RunnerTrouble, match="needs the sandbox"):
        batch.measure(subject.task(machine=CPU, samples=1, sandbox=False))
    assert batch.measure(subject.task(machine=CPU, samples=1))["sandboxed"]
