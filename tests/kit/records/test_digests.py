import pytest
import rfc8785
from hypothesis import example, given, settings
from hypothesis import strategies as st

from kernelindex_kit.records.digests import canonical_json

numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**53) + 1, 2**53 - 1)
values = st.recursive(
    numbers | st.text() | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=4,
)


@given(values)
@settings(max_examples=500)
@example({"\U0001f600": 1, "\uffff": 2})
@example("".join(map(chr, range(0x100))) + "\u2028")
def test_canonical_json_is_rfc_8785(value):
    assert canonical_json(value) == rfc8785.dumps(value).decode()


def test_numbers_of_every_magnitude_are_spelt_as_rfc_8785_spells_them():
    for value in (digits * 10.0**power for power in range(-320, 300) for digits in (1, -1.5, 1.2345678901234567, -0.0)):
        assert canonical_json([value]) == rfc8785.dumps([value]).decode()


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 2**53])
def test_what_cannot_be_hashed_is_refused(value):
    with pytest.raises(rfc8785.CanonicalizationError):
        canonical_json({"value": value})
