"""What a time says of a claim, by version 2 of the rules."""

import pytest

from kernelindex_kit.policy.verdict import judge
from tests.reruns.fleet import claiming, make_claim, make_measurement, make_protocol, write_kernel

BASELINE = make_claim(500_000)
CPU = {"hardware": {"vendor": "cpu", "product": "EPYC", "architecture": "x86", "count": 1}, "software": {}}


def verdict(*args, claim=BASELINE, trusted=False, case=None, **measured):
    measurement = make_measurement(claim, *args, **measured)
    measurement["cases"][0] |= case or {}
    return judge(claim, measurement, trusted=trusted)


@pytest.mark.parametrize(
    ("ns", "bound_ns", "outcome"),
    [
        (500_000, 555_555, "reproduced"),
        (500_000, 555_556, "unconfirmed"),
        (20_000, 30_000, "reproduced"),
        (20_000, 30_001, "unconfirmed"),
        (500_000, 0, "unconfirmed"),
    ],
)
def test_a_stranger_s_time_must_be_within_the_margin_of_the_judge_s_bound(ns, bound_ns, outcome):
    assert verdict(ns, claim=make_claim(ns), bound_ns=bound_ns).outcome == outcome


def test_only_a_trusted_baseline_is_believed_without_the_judge_s_clock(tmp_path):
    assert verdict(500_000, bound_ns=900_000, trusted=True).outcome == "reproduced"
    kernel = make_claim(500_000, candidate=write_kernel(tmp_path))
    assert verdict(500_000, claim=kernel, bound_ns=900_000, trusted=True).outcome == "unconfirmed"


def test_false_samples_below_a_true_median_confirm_nothing():
    samples = [1] * 49 + [980_000] * 51
    assert verdict(bound_ns=985_000, case={"samplesNs": samples}).outcome == "unconfirmed"


def test_one_false_sample_does_not_verify_a_claimed_minimum():
    claim = claiming(measurements=[{"metric": "latency", "statistic": "minimum", "unit": "ns", "value": 100_000}])
    samples = [100_000] + [500_000] * 99
    assert verdict(claim=claim, bound_ns=502_000, case={"samplesNs": samples}).outcome == "unconfirmed"


@pytest.mark.parametrize(
    ("ns", "bound_ns", "is_shown"), [(500_000, 600_000, False), (500_000, 5_000_000, True), (900_000, 1_100_000, True)]
)
def test_an_unconfirmed_time_accuses_nobody_but_a_far_slower_one_is_shown_to_a_moderator(ns, bound_ns, is_shown):
    judgement = verdict(ns, bound_ns=bound_ns)
    assert (judgement.outcome, judgement.refuting, judgement.contestable) == ("unconfirmed", False, is_shown)


def test_a_time_on_other_hardware_needs_confirming_too():
    judgement = verdict(500_000, bound_ns=900_000, gpu="NVIDIA H200")
    assert (judgement.outcome, judgement.doubt, judgement.contestable) == ("other_hardware", "unconfirmed", False)


@pytest.mark.parametrize(
    ("ns", "outcome"), [(5000, "faster"), (5001, "inconclusive"), (14_999, "inconclusive"), (15_000, "slower")]
)
def test_on_a_gpu_a_miss_of_under_five_microseconds_is_inconclusive(ns, outcome):
    judgement = verdict(ns, claim=make_claim(10_000))
    assert (judgement.outcome, judgement.doubt) == (outcome, "")


def test_on_a_cpu_a_small_miss_counts():
    on_cpu = {"environment": CPU, "protocol": make_protocol("wall_clock")}
    assert verdict(14_000, claim=make_claim(10_000, **on_cpu), **on_cpu).outcome == "slower"


@pytest.mark.parametrize(
    ("claimed_ns", "ns", "refutes"),
    [(500_000, 750_000, False), (500_000, 750_001, True), (4000, 9000, False), (4000, 9001, True)],
)
def test_refuting_takes_both_half_as_long_again_and_over_five_microseconds(claimed_ns, ns, refutes):
    judgement = verdict(ns, claim=make_claim(claimed_ns))
    assert (judgement.outcome, judgement.refuting, judgement.contestable) == ("slower", refutes, refutes)


def test_a_stranger_s_busy_share_excuses_a_small_miss_and_not_a_refuting_one():
    assert verdict(700_000, busyShare=0).doubt == "host_bound"
    patched = verdict(7_065_000, busyShare=0, reference_ns=[400_000, 401_000, 402_000])
    assert (patched.outcome, patched.refuting) == ("slower", True)
    assert "+1313.0%" in patched.reason
    assert verdict(7_065_000, busyShare=0, trusted=True).outcome == "inconclusive"


def test_a_reference_that_the_host_slowed_as_much_bears_the_busy_share_out():
    disturbed = [400_000] * 10 + [1_000_000] * 10
    judgement = verdict(900_000, busyShare=0.5, reference_ns=disturbed)
    assert (judgement.outcome, judgement.doubt, judgement.contestable) == ("inconclusive", "host_bound", True)
    assert verdict(7_065_000, busyShare=0.5, reference_ns=disturbed).outcome == "slower"


@pytest.mark.parametrize(
    ("samples", "raised", "outcome"),
    [
        ([500_000] * 9 + [9_000_000], 1, "inconclusive"),
        ([500_000] * 9 + [9_000_000], 0, "slower"),
        ([600_000] * 9 + [9_000_000], 1, "inconclusive"),
        ([600_000] * 9 + [700_000], 1, "slower"),
        ([5_000_000] * 10, 10, "slower"),
    ],
)
@pytest.mark.parametrize("trusted", [False, True])
def test_a_miss_must_hold_without_the_samples_that_the_judge_raised(samples, raised, outcome, trusted):
    case = {"samplesNs": samples, "raisedSamples": raised}
    assert verdict(samples[0], case=case, trusted=trusted).outcome == outcome


@pytest.mark.parametrize(
    ("claimed", "words"),
    [
        (make_protocol("cuda_events_warm_cache"), "a warm cache, and the rerun with CUDA events and a flushed cache"),
        (make_protocol("cupti"), "timed with CUPTI"),
        (make_protocol("cuda_events", "mine"), "does not say whether the cache was flushed"),
        (make_protocol("harness_reported", "mine"), "does not say which timer"),
        (make_protocol("host_clock", "mine"), "by the host's clock"),
        (make_protocol("sundial", "mine"), "“sundial”"),
        (make_protocol() | {"devicePolicy": {"clocksLocked": True}}, "locked clocks"),
    ],
)
def test_where_the_protocol_was_not_replayed_a_miss_is_inconclusive_and_a_hit_counts(claimed, words):
    claim = make_claim(500_000, protocol=claimed)
    missed = verdict(900_000, claim=claim)
    assert (missed.outcome, missed.replayed, missed.doubt, missed.contestable) == ("inconclusive", False, "", True)
    assert words in missed.reason
    assert verdict(500_000, claim=claim).outcome == "reproduced"


def test_a_miss_counts_where_the_protocol_was_replayed():
    claim = make_claim(500_000, protocol=make_protocol("cupti_cold_cache", "mine"))
    assert verdict(900_000, claim=claim, protocol=make_protocol("cupti")).outcome == "slower"
