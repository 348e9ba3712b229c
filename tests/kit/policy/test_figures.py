import pytest

from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.naming import implementation_title, operation_title, workload_summary


@pytest.mark.parametrize(
    ("value", "unit", "shown"),
    [
        (2_990_000, "ns", "2.99 ms"),
        (3_000_000, "ns", "3.00 ms"),
        (999_600, "ns", "1.00 ms"),
        (999_400, "ns", "999 µs"),
        (1.0048658e-05, "s", "10.0 µs"),
        (0, "ns", "0 ns"),
        (6722.4, "gb_s", "6,720 GB/s"),
        (12.345, "tflops", "12.3 TFLOP/s"),
        (512, "mb", "512 MB"),
        (None, "ns", "—"),
    ],
)
def test_a_figure_has_three_significant_digits_and_a_unit(value, unit, shown):
    assert figure(value, unit) == shown


def test_titles_are_words_and_do_not_repeat_the_operation():
    assert operation_title("003_gqa_with_rope_backward") == "GQA with RoPE backward"
    assert operation_title("2D convolution") == "2D convolution"
    assert implementation_title("causal_conv1d · submission 5", ["causal-conv1d"]) == "submission 5"
    assert implementation_title("softmax", ["Softmax"]) == "softmax"


@pytest.mark.parametrize(("statistic", "shown"), [("mean", "mean score"), ("unspecified", "score")])
def test_a_suite_names_its_statistic_only_when_it_has_one(statistic, shown):
    suite = {"cases": [{}], "aggregation": {"statistic": statistic, "metric": "score"}}
    assert workload_summary(suite, {}) == f"suite of 1 case · {shown}"
