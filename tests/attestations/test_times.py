import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from attestations.times import read_time, spelt_time
from kernelindex_kit.records.values import LARGEST


@pytest.mark.parametrize(
    ("typed", "nanoseconds"),
    [
        *((typed, 8100) for typed in ("8.1 us", "8.1µs", "8.1 μs", "8,1 us", " ~8.1 USEC ", "8.1 microseconds")),
        *((typed, 8100) for typed in ("8.1e-6 s", "0,0081 ms", ".0081ms", "8,100 ns", "8.1\u00a0us")),
        ("2.99ms", 2_990_000),
        ("1,234.5 us", 1_234_500),
        ("0,123 ms", 123_000),
        ("2 seconds", 2 * 10**9),
    ],
)
def test_a_time_is_read_as_people_type_it(typed, nanoseconds):
    assert read_time(typed) == nanoseconds


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("8.1", "Give the time a unit"),
        ("8 min", "Give the time a unit"),
        ("1,234 us", "could be 1234 or 1.234"),
        ("1.234,5 us", "at most one point"),
        ("8-9 us", "Type one time"),
        ("-3 ms", "Type one time"),
        ("NaN ms", "Type one time"),
        ("0 ns", "between"),
        ("9e99 s", "between"),
    ],
)
def test_an_unclear_time_is_refused_with_its_cause(typed, cause):
    with pytest.raises(ValidationError, match=cause):
        read_time(typed)


@given(st.integers(1, LARGEST))
def test_a_time_shown_for_editing_reads_back_exactly(nanoseconds):
    assert read_time(spelt_time(nanoseconds)) == nanoseconds
