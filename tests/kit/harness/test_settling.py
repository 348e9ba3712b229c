import pytest

from kernelindex_kit.harness.settling import unsettled_count


@pytest.mark.parametrize(
    ("samples", "count"),
    [
        ([100], 0),
        ([120, 110, 100, 100], 0),
        ([900, 500, 130, 100, 100, 100, 100, 100], 3),
        ([100, 900, 900, 100, 100, 100], 0),
        ([100, 100, 900, 900], 0),
    ],
)
def test_only_an_unbroken_slow_start_counts_as_warm_up(samples, count):
    assert unsettled_count(samples) == count
