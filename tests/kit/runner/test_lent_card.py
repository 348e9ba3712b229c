import subprocess
import sys
from types import SimpleNamespace

import pynvml
import pytest

from kernelindex_kit.harness import RunnerTrouble, nvml
from kernelindex_kit.runner import lent_card
from kernelindex_kit.runner.lent_card import LentCard

# No process on Linux has a number this high.
OWNERS, DESKTOP, ANOTHER = 5_000_001, 5_000_002, 5_000_003


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(lent_card, "monotonic", lambda: clock.now)
    return clock


@pytest.fixture
def card(gpu, clock):
    gpu.drawing = [DESKTOP]
    card = LentCard(nvml.Monitor("0"), idle_seconds=60)
    clock.now = 10
    return card


@pytest.fixture(scope="module")
def ours():
    with subprocess.Popen([sys.executable, "-S", "-c", "open(0).read()"], stdin=subprocess.PIPE) as child:
        yield child.pid


@pytest.mark.parametrize(
    "use", [{"computing": [OWNERS]}, {"busy_percent": 40}, {"error": pynvml.NVML_ERROR_GPU_IS_LOST}]
)
def test_a_card_is_free_again_only_a_while_after_its_last_use(card, gpu, clock, use):
    assert card.is_free()
    vars(gpu).update(use)
    assert not card.is_free()
    vars(gpu).update(computing=[], busy_percent=0, error=None)
    clock.now += 59
    assert not card.is_free()
    clock.now += 1
    assert card.is_free()


def test_a_jobs_own_work_does_not_hold_up_the_next(card, gpu, ours):
    with card.borrowed():
        gpu.computing, gpu.busy_percent = [ours], 100
        assert not card.is_wanted_back()
    assert card.is_free()


@pytest.mark.parametrize(
    ("computing", "drawing", "wanted"),
    [
        (["ours"], [DESKTOP], False),
        (["ours", OWNERS], [DESKTOP], True),
        (["ours"], [DESKTOP, OWNERS], True),
        # In a container, none of the driver's numbers is one that we know.
        ([ANOTHER, ANOTHER + 1], [], False),
        ([ANOTHER, ANOTHER + 1, OWNERS], [], True),
    ],
)
def test_during_a_job_only_another_program_wants_the_card_back(card, gpu, ours, computing, drawing, wanted):
    with card.borrowed():
        gpu.computing = [ours if pid == "ours" else pid for pid in computing]
        gpu.drawing = drawing
        assert card.is_wanted_back() is wanted


def test_work_that_the_driver_does_not_list_shows_once_the_job_is_over(card, gpu, monkeypatch):
    monkeypatch.setattr(nvml, "_SETTLING_SECONDS", 0)
    assert not card.is_taken()
    gpu.busy_percent = 100
    assert card.is_taken()


def test_a_card_whose_programs_cannot_be_listed_cannot_be_lent_when_idle(gpu):
    gpu.error = pynvml.NVML_ERROR_NOT_SUPPORTED
    with pytest.raises(RunnerTrouble, match="cannot list the programs"):
        LentCard(nvml.Monitor("0"), idle_seconds=60)
