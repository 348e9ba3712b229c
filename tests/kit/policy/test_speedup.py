import random

import pytest

from kernelindex_kit.policy.speedup import SamplePair, figures_of, speedup_from, speedup_in_run


def times(usual_ns, count, *, disturbed_share=0, seed=1):
    draw = random.Random(seed)
    waits = [3_000_000 if draw.random() < disturbed_share else 0 for _ in range(count)]
    return [round(usual_ns * draw.uniform(1, 1.04)) + wait for wait in waits]


def test_waiting_for_a_core_in_half_of_the_calls_does_not_move_a_speedup():
    case = SamplePair(times(600_000, 25, disturbed_share=0.5), times(200_000, 100, disturbed_share=0.5, seed=2))
    speedup = speedup_from([case])
    assert speedup.value == pytest.approx(3, rel=0.02)
    assert speedup.low <= 3 <= speedup.high < 3.2


def test_a_suites_speedup_is_the_geometric_mean_of_its_cases():
    assert speedup_from([SamplePair([800], [100]), SamplePair([100], [200])]) == pytest.approx((2, 2, 2))


def test_a_runs_manifest_gives_back_the_speedup_that_it_was_given():
    speedup = speedup_from([SamplePair(times(1000, 25), times(400, 100, seed=2))])
    assert speedup_in_run({"measurements": figures_of(speedup)}) == pytest.approx(speedup, rel=1e-5)
    assert speedup_in_run({"measurements": figures_of(speedup)[:1]}) is None


def test_stored_samples_give_the_figures_that_published_runs_have_in_their_digests():
    speedup = speedup_from([SamplePair([900, 950, 1400, 910, 1000], [300, 310, 290, 800, 305, 295])])
    assert [figure["value"] for figure in figures_of(speedup)] == [3.10345, 3.0, 3.27586]
