from dataclasses import replace

import pytest

from kernelindex_kit.policy.hardware import hardware_named
from kernelindex_kit.policy.verdict import differences, judge
from kernelindex_kit.records.bundle import reference_digest
from tests.reruns.fleet import claiming, make_claim, make_measurement

CLAIM = make_claim(5_000_000)


def verdict(*args, claim=CLAIM, **measured):
    return judge(claim, make_measurement(claim, *args, **measured), trusted=True)


@pytest.mark.parametrize(
    ("ns", "outcome"),
    [(4_499_999, "faster"), (4_500_000, "reproduced"), (5_500_000, "reproduced"), (5_500_001, "slower")],
)
def test_ten_percent_of_the_claim_is_the_limit(ns, outcome):
    assert (verdict(ns).outcome, verdict(ns).measured_ns) == (outcome, ns)


@pytest.mark.parametrize(
    ("ns", "busy", "outcome"),
    [(9e6, 0.79, "inconclusive"), (2e6, 0.79, "inconclusive"), (9e6, 0.8, "slower"), (5e6, 0.1, "reproduced")],
)
def test_a_miss_is_inconclusive_when_the_host_set_the_time(ns, busy, outcome):
    assert verdict(int(ns), busyShare=busy).outcome == outcome


def test_a_failed_check_is_incorrect_and_an_empty_one_is_inconclusive():
    assert verdict(check="failed").outcome == "incorrect"
    assert verdict(check="unproven").outcome == "inconclusive"


def test_a_wrong_output_says_when_its_reference_is_one_that_the_index_attached():
    attached = replace(CLAIM, attached={"reference": reference_digest(CLAIM.operation.spec)})
    assert "may have changed since the claim" in verdict(claim=attached, check="failed").reason
    assert verdict(check="failed").reason == "The output differs."


def test_a_matching_time_does_not_make_up_for_an_empty_check():
    timed = make_measurement(CLAIM)["cases"]
    assert verdict(check="unproven", cases=timed).outcome == "inconclusive"


@pytest.mark.parametrize(
    "gpu", ["NVIDIA H100 PCIe", "NVIDIA H100 NVL", "NVIDIA H200", "NVIDIA H100 80GB HBM3 MIG 3g.40gb", "H100"]
)
@pytest.mark.parametrize("check", ["passed", "failed"])
def test_any_other_card_says_nothing_of_the_claim(gpu, check):
    assert verdict(gpu=gpu, check=check).outcome == "other_hardware"


def test_a_claim_on_a_bare_h100_matches_nothing_and_says_so():
    judgement = verdict(claim=make_claim(gpu="H100"), gpu="H100")
    assert judgement.outcome == "other_hardware"
    assert "fits several kinds" in judgement.reason


def test_a_claim_on_several_gpus_is_not_reproduced_by_one():
    eight = {"hardware": hardware_named("NVIDIA H200") | {"count": 8}, "software": {}}
    assert verdict(claim=make_claim(environment=eight), gpu="NVIDIA H200").outcome == "other_hardware"


def test_a_cpu_is_matched_by_model_and_thread_count():
    def cpu(count):
        return {"hardware": {"vendor": "cpu", "product": "EPYC", "architecture": "x86", "count": count}, "software": {}}

    claim = make_claim(environment=cpu(4))
    assert verdict(claim=claim, environment=cpu(4)).outcome == "reproduced"
    assert verdict(claim=claim, environment=cpu(8)).outcome == "other_hardware"
    assert verdict(environment=cpu(4)).outcome == "other_hardware"


@pytest.mark.parametrize("other", [{"size": 8}, {"sourceDigest": "sha256:" + "0" * 64}, {"size": 8, "check": "failed"}])
def test_something_else_having_run_is_inconclusive(other):
    judgement = verdict(**other)
    assert (judgement.outcome, judgement.contestable, judgement.measured_ns) == ("inconclusive", True, None)


def test_it_compares_the_statistic_that_the_run_claims_in_its_unit():
    skewed = [make_measurement(CLAIM)["cases"][0] | {"samplesNs": [5_000_000, 5_000_000, 50_000_000]}]
    median = claiming(measurements=[{"metric": "latency", "statistic": "median", "unit": "ms", "value": 5}])
    assert verdict(claim=median, cases=skewed).outcome == "reproduced"
    assert verdict(cases=skewed).outcome == "slower"


@pytest.mark.parametrize("other", [{"unit": "tflops"}, {"metric": "compile_time"}, {"statistic": "std"}, {"value": 0}])
def test_a_figure_that_is_no_latency_is_never_reproduced(other):
    figure = {"metric": "latency", "statistic": "mean", "unit": "ns", "value": 5_000_000} | other
    assert verdict(claim=claiming(measurements=[figure])).outcome == "inconclusive"


def test_version_1_remarks_on_the_warm_cache_of_kernelbench_s_pcie_timings():
    native = {"source": "kernelbench", "benchmark": "H100_PCIe_LambdaLabs/baseline_time_torch.json"}
    claim = claiming(timing=CLAIM.run.spec["timing"], sourceNative=native)
    assert "3 warm-ups" in judge(claim, make_measurement(claim), version=1).reason


def test_differences_name_every_field_that_differs():
    claimed, measured = {"a": {"same": 1, "driver": "550"}}, {"a": {"same": 1, "driver": "570"}, "ecc": True}
    assert differences(claimed, measured) == [("a.driver", "550", "570"), ("ecc", "not stated", "true")]
