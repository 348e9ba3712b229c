import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelindex_kit.policy.comparison import direction
from kernelindex_kit.policy.ranking import RankingEntry, dense_ranks


def entry(value, low=None, high=None):
    return RankingEntry(None, "", None, value, low or value, high or value)


runs = st.lists(
    st.builds(
        lambda value, below, above: entry(value) if below == 5 else entry(value, value - below, value + above),
        st.integers(10, 30),
        st.integers(0, 5),
        st.integers(0, 5),
    )
)


@pytest.mark.parametrize(
    ("given", "strict", "expected"),
    [
        ([entry(5), entry(3), entry(5), entry(9)], False, [2, 1, 2, 3]),
        ([entry(10, 9, 11), entry(11, 10, 12)], False, [1, 2]),
        ([entry(10, 9, 11), entry(11, 10, 12)], True, [1, 1]),
        ([entry(10, 9, 11), entry(12, 10, 14), entry(13, 12, 14)], True, [1, 1, 2]),
        ([entry(10), entry(11, 1, 20)], True, [1, 1]),
        ([entry(10, 1, 20), entry(11), entry(12)], True, [1, 1, 2]),
    ],
)
def test_ranks_are_dense_and_a_tie_needs_overlap_with_every_member(given, strict, expected):
    assert dense_ranks(given, sign=1, strict=strict) == expected


@given(runs, st.sampled_from([1, -1]), st.booleans())
def test_ranks_follow_values_whatever_the_order_of_arrival(given, sign, strict):
    ranks = dense_ranks(given, sign=sign, strict=strict)
    assert ranks == dense_ranks(given[::-1], sign=sign, strict=strict)[::-1]
    assert set(ranks) == set(range(1, len(set(ranks)) + 1))
    pairs = list(zip(given, ranks, strict=True))
    assert all(rank <= other for a, rank in pairs for b, other in pairs if sign * a.value <= sign * b.value)


@pytest.mark.parametrize(
    ("units", "sign"),
    [("ns s cycles mib", 1), ("gb_s tflops gbps tops fps", -1), ("ps steps warps ratio time_s ms_tflops_gb_s", None)],
)
def test_only_a_rate_ranks_highest_first(units, sign):
    assert {direction(unit) for unit in units.split()} == {sign}
