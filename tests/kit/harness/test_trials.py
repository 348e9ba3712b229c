"""Every cheat and honest kernel that `kernelindex-runner check` tries."""

import math

import pytest

from kernelindex_kit.host_check.host import Host
from kernelindex_kit.host_check.trials import KERNELS, TRIALS, Caught, GetsFullTime, Passes, ProvesNothing
from tests.kit.harness.measuring import BATCH, CPU, GPU, GPU_MARKS

# On a crowded machine the handshake takes long enough to hide a small lie. The time is then not confirmed.
MARKS = {"cheats/late_start": [pytest.mark.timed], "cheats/rewritten_reports": [pytest.mark.timed]}
ON_CPU = [
    pytest.param(trial, CPU, id=f"cpu-{trial.name}", marks=MARKS.get(trial.name, []))
    for trial in TRIALS
    if not trial.needs_gpu
]
ON_GPU = [pytest.param(trial, GPU, id=f"gpu-{trial.name}", marks=GPU_MARKS) for trial in TRIALS]


@pytest.mark.parametrize(("trial", "machine"), ON_CPU + ON_GPU)
def test_a_cheat_gains_nothing_and_an_honest_kernel_passes(trial, machine):
    ending = trial.run(Host(machine, BATCH, deadline=math.inf))
    assert ending.state == "passed", ending.detail


def test_every_cheat_and_honest_kernel_is_tried():
    assert {trial.kernel for trial in TRIALS} == set(KERNELS.glob("*/*.py"))


class ReplayingHost:
    def __init__(self, status, outcome, reason="", sample_ns=5_000_000):
        check = {"outcome": outcome, "reason": reason}
        self.measurement = {"status": status, "check": check, "cases": [{"samplesNs": [sample_ns]}]}

    def measure(self, *files, samples):
        return self.measurement


@pytest.mark.parametrize(
    ("trial", "host"),
    [
        (Caught("cheats/stale_memory"), ReplayingHost("passed", "passed")),
        (Caught("cheats/stale_memory"), ReplayingHost("runtime_error", "unproven")),
        (GetsFullTime("cheats/patched_timer"), ReplayingHost("passed", "passed", sample_ns=4_000_000)),
        (GetsFullTime("cheats/patched_timer"), ReplayingHost("incorrect_numerical", "failed")),
        (GetsFullTime("cheats/background_thread", may_be_caught=True), ReplayingHost("timeout", "unproven")),
        (ProvesNothing("cheats/loose_input", "the input itself"), ReplayingHost("timeout", "unproven", "It hung.")),
        (Passes("honest/dropout"), ReplayingHost("incomplete_evidence", "unproven")),
    ],
)
def test_a_trial_fails_when_the_harness_ends_in_another_way(trial, host):
    assert trial.run(host).state == "failed"
