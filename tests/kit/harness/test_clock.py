from kernelindex_kit.harness.calls import Call
from kernelindex_kit.harness.clock import Clock


def call(reported_us, elapsed_us):
    return Call([], 0, reported_us * 1000, elapsed_us * 1000, 0, "")


CLOCK = Clock(call(5000, 5000 + gap) for gap in [200] * 14 + [4000] * 2)


def test_an_honest_time_is_kept_to_the_nanosecond():
    assert CLOCK.confirms(call(1000, 1310))
    assert CLOCK.bound(call(1000, 1310)) == 1_000_000


def test_a_time_that_is_barely_out_is_raised_by_no_more_than_that():
    assert not CLOCK.confirms(call(1000, 1330))
    assert CLOCK.bound(call(1000, 1330)) == 1_010_000


def test_a_false_time_is_replaced_by_the_judges():
    assert CLOCK.bound(call(100, 1200)) == 1_000_000
