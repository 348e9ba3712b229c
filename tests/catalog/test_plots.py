from hypothesis import given
from hypothesis import strategies as st

from catalog.charts.scales import Scale

VALUES = st.lists(st.floats(1e-12, 2**53) | st.integers(-(2**53), 2**53), min_size=1, max_size=5)


@given(VALUES, st.sampled_from([2, 10]), st.sampled_from([5, 20]))
def test_a_scale_holds_every_value_and_has_a_few_ticks(values, base, widest):
    scale = Scale.fitting(values, str, base, widest)
    assert 2 <= len(scale.ticks) <= 7
    assert all(-0.01 <= scale.percent(value) <= 100.01 for value in [*values, *dict(scale.ticks)])
