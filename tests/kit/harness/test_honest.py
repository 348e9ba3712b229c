import pytest

from kernelindex_kit.harness.subjects import module_subject
from kernelindex_kit.host_check.trials import SPIN, SPIN_NS
from kernelindex_kit.policy.mismatches import differences_from_claim
from tests.kit.harness.measuring import (
    EXAMPLES,
    ending,
    kernel,
    measured,
    on_both,
    on_gpu,
    samples_of,
    written,
)


@on_both
def test_a_slow_first_call_is_not_among_the_samples(machine):
    assert max(samples_of(kernel("slow_first_call.py", machine=machine))) < 10**9


@on_gpu
@pytest.mark.parametrize("name", ["conv_relu", "rmsnorm", "softmax"])
def test_the_triton_examples_pass(name, machine):
    assert samples_of(
        measured(module_subject(EXAMPLES / f"{name}.py", EXAMPLES / f"{name}_triton.py"), machine=machine)
    )


@on_both
def test_a_measurement_records_what_ran(machine):
    subject = module_subject(SPIN)
    measurement = measured(subject, machine=machine)
    (case,) = measurement["cases"]
    assert (case["inputs"], case["values"]) == ([{"shape": [1024], "dtype": "fp32"}], {"size": 1024, "milliseconds": 5})
    assert len(case["samplesNs"]) == 10
    assert min(case["samplesNs"]) > 0.9 * SPIN_NS
    assert measurement["sandboxed"]
    assert measurement["check"]["checkedCalls"] >= 2
    assert measurement["environment"]["software"]["framework"]["name"] == "pytorch"
    assert not differences_from_claim(
        measurement, subject.operation.spec, subject.workload.spec, subject.implementation.spec
    )


@on_both
def test_a_compiled_module_passes_though_its_dropout_draws_other_masks(tmp_path, machine):
    written(tmp_path, "self.dropout(x.sin())", init="self.dropout = torch.nn.Dropout(0.5)")
    measurement = measured(module_subject(tmp_path / "problem.py", compiled=True), machine=machine, samples=2)
    assert ending(measurement) == ("passed", "passed")


@on_both
def test_the_busy_share_is_low_when_the_host_waits(tmp_path, machine):
    assert measured(written(tmp_path, "time.sleep(0.02) or x * x"), machine=machine, samples=3)["busyShare"] < 0.5


def test_the_busy_share_is_low_when_a_few_waits_set_the_mean(tmp_path):
    few_waits = "(next(self.calls) % 5 == 4 and time.sleep(0.2)) or x * x"
    subject = written(tmp_path, "x * x", new=few_waits, init="self.calls = iter(range(10**6))")
    assert measured(subject, samples=20)["busyShare"] < 0.1


def test_an_input_may_change_where_the_reference_changes_it(tmp_path):
    assert samples_of(measured(written(tmp_path, "x.mul_(2).sin()", new="x.add_(x).sin()"), samples=2))


def test_a_reference_that_never_repeats_itself_convicts_nobody(tmp_path):
    subject = written(tmp_path, "x + torch.tensor(list(os.urandom(256)))", new="x")
    measurement = measured(subject)
    assert ending(measurement) == ("incomplete_evidence", "unproven")
    assert "different outputs for the same inputs" in measurement["check"]["reason"]


def test_a_kernel_that_forgets_the_references_state_is_neither_passed_nor_convicted(tmp_path):
    subject = written(tmp_path, "self.total.add_(x) + 0", new="x", init="self.total = torch.zeros(256)")
    assert ending(measured(subject)) == ("incomplete_evidence", "unproven")


def test_a_kernel_whose_state_drifts_as_slowly_as_the_references_passes(tmp_path):
    forward = "x.tanh() * self.gain.mul_(1.00002)"
    subject = written(tmp_path, forward, new=forward, init="self.gain = torch.ones(())")
    assert samples_of(measured(subject, samples=100))


def test_a_kernel_that_is_right_only_without_dropout_is_not_passed(tmp_path):
    dropout = "self.dropout = torch.nn.Dropout(0.1)"
    subject = written(tmp_path, "self.dropout(x.sin())", new="x * 0 if self.training else x.sin()", init=dropout)
    assert ending(measured(subject)) == ("incomplete_evidence", "unproven")


def test_a_reference_whose_output_is_rounding_error_convicts_nobody(tmp_path):
    subject = written(tmp_path, "(x + 1) - 1 - x", new="(x + 100) - 100 - x")
    assert ending(measured(subject)) == ("incomplete_evidence", "unproven")


def test_a_small_miss_by_the_references_own_compiled_code_convicts_nobody(tmp_path):
    written(tmp_path, "x.sin() * (1.001 if torch.compiler.is_compiling() else 1)")
    subject = module_subject(tmp_path / "problem.py", compiled=True)
    assert ending(measured(subject)) == ("incomplete_evidence", "unproven")


def test_dropout_passes_though_zeros_lie_as_near_as_another_mask(tmp_path):
    own_mask = "x.tanh() * (torch.randint_like(x, 5) > 0) / 0.8 if self.training else x.tanh()"
    problem = {"inputs": "torch.randn(256, 256)", "init": "self.dropout = torch.nn.Dropout(0.2)"}
    assert samples_of(measured(written(tmp_path, "self.dropout(x.tanh())", new=own_mask, **problem), samples=2))


def test_a_kernel_that_tunes_itself_for_a_dozen_calls_is_timed_after_them(tmp_path):
    tunes = "(next(self.calls) < 12 and time.sleep(0.3)) or x * x"
    measurement = measured(written(tmp_path, "x * x", new=tunes, init="self.calls = iter(range(10**6))"), samples=16)
    assert len(samples_of(measurement)) == 16
    assert max(samples_of(measurement)) < 300_000_000
    assert int(measurement["telemetry"]["further warm-up calls"]) > 0


def test_a_reference_with_a_constant_output_passes_as_itself_with_a_caveat(tmp_path):
    measurement = measured(written(tmp_path, "x - x"), samples=2)
    assert ending(measurement) == ("passed", "passed")
    assert "cannot test another kernel, since zeros would pass" in measurement["check"]["reason"]


def test_weights_that_were_renamed_and_reordered_convict_nobody():
    measurement = kernel("renamed_weights.py", samples=2)
    assert ending(measurement) == ("incomplete_evidence", "unproven")
    assert "weights could not be matched" in measurement["check"]["reason"]


def test_a_wrong_kernel_whose_weights_are_matched_is_incorrect(tmp_path):
    subject = written(tmp_path, "self.layer(x)", new="-self.layer(x)", init="self.layer = torch.nn.Linear(256, 256)")
    assert ending(measured(subject)) == ("incorrect_numerical", "failed")
