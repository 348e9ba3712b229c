import pytest
import torch

from kernelindex_kit.harness import tolerance
from kernelindex_kit.harness.tolerance import PIECE, Standard

VALUES = torch.linspace(-1, 1, 1000)


def accepts(output, expected, *, inputs=(), declared=None, exact=None):
    standard = Standard([expected], inputs, declared or {})
    if exact is not None:
        standard.arbitrate([exact], [expected])
    return standard.accepts([output])


@pytest.mark.parametrize("size", [1e-20, 1, 1e20])
def test_the_tolerance_follows_the_size_of_the_output(size):
    assert accepts(VALUES * size * (1 + 5e-5), VALUES * size)
    assert not accepts(VALUES * size * (1 + 5e-4), VALUES * size)


def test_sixteen_bit_outputs_or_inputs_widen_it():
    assert accepts((VALUES * 1.005).half(), VALUES.half())
    assert accepts(VALUES * 1.005, VALUES, inputs=[VALUES.bfloat16()])
    assert not accepts((VALUES * 1.05).half(), VALUES.half())


def test_a_declared_tolerance_can_only_tighten_it():
    assert not accepts(VALUES * (1 + 5e-5), VALUES, declared={"max_atol": 1e-7, "max_rtol": 1e-6})
    assert not accepts(VALUES * (1 + 5e-5), VALUES, declared={"max_error_cap": 1e-6})
    assert not accepts(VALUES * 1.005, VALUES, declared={"max_atol": 1.0})


def test_one_bad_element_in_the_reference_does_not_excuse_errors_everywhere():
    reference = VALUES.clone()
    reference[0] *= 1.02
    assert accepts(VALUES, reference, exact=VALUES.double())
    assert not accepts(VALUES * 1.03, reference, exact=VALUES.double())


def test_integers_must_be_equal():
    assert not accepts(torch.tensor([2**60 + 1]), torch.tensor([2**60]))


@pytest.mark.parametrize("special", [torch.inf, -torch.inf, torch.nan])
def test_a_special_value_must_stand_where_the_references_does(special):
    marked = torch.cat([VALUES, torch.tensor([special])])
    plain = torch.cat([VALUES, torch.tensor([0.0])])
    assert accepts(marked * (1 + 1e-6), marked)
    assert not accepts(marked, plain)
    assert not accepts(plain, marked)


def test_the_last_piece_of_a_large_output_is_compared():
    expected = torch.ones(PIECE + 1)
    output = expected.clone()
    output[-1] = 1.01
    assert not accepts(output, expected)


@pytest.mark.parametrize("factor", [1 + 1.9e-4, 1 + 2.1e-4, 0])
@pytest.mark.parametrize("last", [1, float("inf"), float("nan")])
def test_the_quick_look_at_a_large_output_never_changes_the_answer(factor, last, monkeypatch):
    monkeypatch.setattr(tolerance, "PIECE", 8)
    expected = torch.ones(9)
    expected[-1] = last
    output = expected.clone()
    output[0] *= factor
    standard = Standard([expected], (), {})
    assert standard.accepts([output]) == (factor == 1 + 1.9e-4)
    assert standard.accepts([output]) == (not standard.objection([output]))
