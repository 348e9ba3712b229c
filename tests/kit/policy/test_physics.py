import pytest

from kernelindex_kit.importers.kernelbench_problem import read_problem
from kernelindex_kit.policy.data_sheets import SHEETS
from kernelindex_kit.policy.hardware import CARDS, hardware_named
from kernelindex_kit.policy.physics import least_time, rates
from kernelindex_kit.policy.work import Work, work_of
from kernelindex_kit.records.manifest import OPERATION

B200 = hardware_named("B200")
SIZES = {"m": 512, "n": 2048, "k": 1024}
MATRICES = {"a": ("mk", "fp16"), "b": ("nk", "fp16")}


def work(inputs, output=("mn", "fp16"), *, family="gemm", name="gemm", hardware=B200):
    """A shape is a string of axis names."""

    def argument(label, shape, dtype):
        return {"name": label, "tensor": {"shape": [*shape], "dtype": dtype}}

    spec = {
        "family": family,
        "axes": {},
        "inputs": [argument(label, *given) for label, given in inputs.items()],
        "outputs": [argument("out", *output)],
        "semantics": {"mutation": "none", "determinism": "unspecified"},
    }
    tensors = {label: {"shape": [*map(SIZES.get, shape)], "dtype": dtype} for label, (shape, dtype) in inputs.items()}
    return work_of(OPERATION.build({"name": name}, spec), {"axes": {}, "tensors": tensors}, hardware)


def kernelbench_work(file_name, level, *shapes):
    inputs = ", ".join(f"torch.rand{shape}" for shape in shapes)
    text = f"import torch\nclass Model: pass\ndef get_inputs(): return [{inputs}]\ndef get_init_inputs(): return []\n"
    problem = read_problem(text, file_name, level=level)
    return work_of(problem.operation, problem.workload.spec, B200)


def test_a_norm_reads_its_inputs_and_writes_its_output_once():
    found = work({"x": ("mk", "bf16"), "weight": ("k", "fp32")}, ("mk", "bf16"), family="rmsnorm")
    assert found == Work(2 * 512 * 1024 * 2 + 1024 * 4)


@pytest.mark.parametrize("a", ["mk", "km"])
@pytest.mark.parametrize("b", ["nk", "kn"])
def test_a_gemm_is_2mnk_however_its_operands_are_laid_out(a, b):
    assert work({"a": (a, "fp16"), "b": (b, "fp16")}).flops == 2 * 512 * 2048 * 1024


def test_scales_add_bytes_to_a_gemm_but_no_operations():
    found = work({"a": ("mk", "fp8_e4m3"), "b": ("nk", "fp8_e4m3"), "a_scale": ("m", "fp32")}, name="fp8-mm")
    assert found == Work(512 * 1024 + 2048 * 1024 + 512 * 4 + 512 * 2048 * 2, 2 * 512 * 2048 * 1024, "fp8")


def test_a_gemm_that_quantises_or_packs_its_operands_is_not_plain():
    assert work(MATRICES, name="gemm-mxfp4").flops == 0
    assert work({"a": ("mk", "int8"), "b": ("nk", "int8")}).flops == 0


@pytest.mark.parametrize(
    "unknown",
    [
        {"family": "gqa-paged"},
        {"name": "sparse-gemm"},
        {"inputs": MATRICES | {"rows": ("m", "int32")}},
        {"inputs": {"a": ("mk", "nvfp4"), "b": ("nk", "nvfp4")}},
        {"output": ("z", "fp16")},
        {"hardware": B200 | {"count": 8}},
    ],
)
def test_work_is_unknown_where_sizes_do_not_give_the_traffic(unknown):
    assert work(**{"inputs": MATRICES} | unknown) is None


def test_only_level_1_of_kernelbench_implies_its_outputs():
    assert kernelbench_work("19_ReLU.py", 1, (16, 64)) == Work(2 * 16 * 64 * 4)
    assert kernelbench_work("17_Matmul_with_transposed_B.py", 1, (2, 8), (4, 8)).flops == 2 * 2 * 4 * 8
    assert kernelbench_work("14_Matmul_for_upper_triangular_matrices.py", 1, (8, 8), (8, 8)) is None
    assert kernelbench_work("19_ReLU_Sum.py", 2, (16, 64)) is None


def test_the_rate_nearest_its_peak_comes_first():
    first, second = rates(Work(4 * 10**9, 225 * 10**9, "bf16"), "nvidia-b200", 1e6)
    assert (first.value, first.unit, first.share) == (4000, "GB/s", 0.5)
    assert (second.value, second.unit, second.share) == (225, "TFLOP/s", 0.1)


@pytest.mark.parametrize(
    ("done", "nanoseconds", "beyond"),
    [
        (Work(8 * 10**9), 1e6, False),
        (Work(8 * 10**9), 8e5, True),
        (Work(10**8), 5e3, False),
        (Work(1, 2400 * 10**9, "fp16"), 1e6, False),
        (Work(1, 3000 * 10**9, "fp16"), 1e6, True),
        (Work(1, 900 * 10**9, "fp32"), 1e6, False),
        (Work(1, 2000 * 10**9, "fp32"), 1e6, True),
    ],
)
def test_a_rate_is_flagged_only_when_no_cache_boost_or_tf32_explains_it(done, nanoseconds, beyond):
    assert rates(done, "nvidia-b200", nanoseconds)[0].beyond_limit == beyond


def test_a_name_that_covers_several_cards_has_rates_but_no_share():
    assert [(rate.share, rate.beyond_limit) for rate in rates(Work(10**12), "nvidia-h100", 1)] == [(None, False)]
    assert SHEETS.keys() <= {card.slug for card in CARDS if card.exact}


def gemm_suite(rows, statistic):
    """The least time of a suite of fp16 GEMMs with n = k = 4096, on a B200."""

    def argument(label, shape):
        return {"name": label, "tensor": {"shape": [*shape], "dtype": "fp16"}}

    spec = {
        "family": "gemm",
        "axes": {name: {"role": "constant", "type": "integer", "value": 4096} for name in "nk"},
        "inputs": [argument("a", "mk"), argument("b", "nk")],
        "outputs": [argument("c", "mn")],
        "semantics": {"mutation": "none", "determinism": "unspecified"},
    }
    suite = {"cases": [{"axes": {"m": m}} for m in rows]}
    return least_time(OPERATION.build({"name": "gemm"}, spec), suite, B200, "nvidia-b200", statistic)


@pytest.mark.parametrize(("statistic", "rows"), [("mean", 2056), ("geomean", 256)])
def test_a_suites_limit_joins_those_of_its_cases_as_its_figure_does(statistic, rows):
    at_peak = 2 * rows * 4096 * 4096 / 2250e3
    assert gemm_suite([16, 4096], statistic) == pytest.approx(at_peak / 1.1)


def test_a_suite_that_does_not_say_how_its_cases_are_joined_has_no_limit():
    assert gemm_suite([16, 4096], "unspecified") is None


def test_an_mi355x_is_clocked_above_an_mi350x():
    assert SHEETS["amd-instinct-mi355x"].fp8 == 5000
