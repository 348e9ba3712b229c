from collections import Counter
from itertools import cycle

from kernelindex_kit.harness.sampling import RETAKEN, Sampler
from tests.kit.harness.test_clock import QUIET, call


class Scripted:
    """A kernel whose calls repeat, each as its reported and its elapsed microseconds."""

    def __init__(self, *calls, reference_ns=(1000,), wanted=100):
        self.steps = []
        self.checked = []
        self.counts = Counter()
        self._calls = cycle(calls)
        self._reference_ns = cycle(reference_ns)
        sampler = Sampler(
            QUIET,
            self.counts,
            wanted=wanted,
            make_call=self._make_call,
            check=self.checked.append,
            time_reference=self._time_reference,
        )
        self.times = sampler.sample()

    def _make_call(self):
        self.steps.append("kernel")
        return call(*next(self._calls))

    def _time_reference(self, call):
        self.steps.append("reference")
        return next(self._reference_ns)


def test_the_reference_takes_its_turns_all_through_the_kernels():
    assert Scripted((100, 104)).steps == ["kernel", "reference", "kernel", "kernel", "kernel"] * 25


def test_a_slow_reference_is_timed_five_times():
    assert len(Scripted((100, 104), reference_ns=[3 * 10**9]).times.reference_ns) == 5


def test_a_reference_whose_times_scatter_gets_a_turn_after_every_call():
    assert len(Scripted((100, 104), reference_ns=[1000, 3000]).times.reference_ns) == 97


def test_a_disturbed_call_is_taken_again():
    kernel = Scripted(*[(100, 104)] * 9, (100, 3000), wanted=10)
    assert kernel.times.samples_ns == [100_000] * 10
    assert kernel.times.judge_bound_ns == 104_000
    assert kernel.counts[RETAKEN] == 1


def test_calls_that_were_taken_again_still_count_towards_the_judges_bound():
    kernel = Scripted((1, 900), (1, 900), (100, 104), wanted=10)
    assert kernel.times.judge_bound_ns == 900_000


def test_a_kernel_cannot_hide_a_third_of_its_calls_behind_a_true_median():
    assert Scripted((1, 1004), (100, 104), (100, 104), wanted=10).times.judge_bound_ns == 404_000


def test_a_kernel_that_always_lies_gets_the_judges_times():
    times = Scripted((50, 104), wanted=10).times
    assert times.samples_ns == [100_000] * 10
    assert times.raised_samples == 10


def test_the_fastest_sample_is_one_that_was_checked():
    kernel = Scripted(*[(100, 104)] * 50, (95, 99))
    assert min(checked.reported_ns for checked in kernel.checked) == min(kernel.times.samples_ns) == 95_000
