import pytest

from kernelindex_kit.harness import examiner
from kernelindex_kit.harness.calls import Call
from kernelindex_kit.harness.clock import Clock


def call(reported_us, elapsed_us, lead_us=100):
    return Call([], 0, reported_us * 1000, examiner.Testimony(lead_us * 1000, elapsed_us * 1000, [], b""))


def clock_with_gaps(*gaps_us):
    return Clock(call(1000, 1000 + gap) for gap in gaps_us)


QUIET = clock_with_gaps(*[4] * 7, 4000, 4000)
SLEEPING = clock_with_gaps(*[100] * 9)


@pytest.mark.parametrize(("reported_us", "elapsed_us"), [(20, 30), (90, 100), (4500, 5000)])
def test_a_time_within_the_margin_is_kept_to_the_nanosecond(reported_us, elapsed_us):
    assert QUIET.sample_of(call(reported_us, elapsed_us)) == reported_us * 1000


@pytest.mark.parametrize(("reported_us", "elapsed_us"), [(19, 30), (89, 100), (4499, 5000), (1, 5000)])
def test_a_time_beyond_it_is_replaced_by_the_judges(reported_us, elapsed_us):
    assert QUIET.sample_of(call(reported_us, elapsed_us)) == (elapsed_us - 4) * 1000


def test_a_slow_handshake_is_not_charged_to_an_honest_kernel():
    assert SLEEPING.sample_of(call(50, 190)) == 50_000


def test_disturbed_rehearsals_do_not_widen_what_is_believed():
    crowded = clock_with_gaps(4, 4, 4, *[3000] * 6)
    assert not crowded.believes(call(500, 600))


def test_a_candidate_that_is_slow_to_get_ready_is_charged_for_it():
    assert QUIET.sample_of(call(20, 24, lead_us=400)) == 20_000
    assert QUIET.sample_of(call(20, 24, lead_us=5400)) == 5_020_000
