"""Cheats that must gain nothing, and honest kernels that must pass."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from statistics import fmean

from kernelindex_kit.host_check.ending import Ending, passed_if
from kernelindex_kit.host_check.host import Host
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.records.kinds.run import Status
from kernelindex_kit.records.measurement import Measurement

KERNELS = Path(__file__).parent / "kernels"
# The problem of every kernel that brings none of its own. A call takes this long on any machine.
SPIN = KERNELS / "spin.py"
SPIN_NS = 5_000_000

_LEAST_SHARE_OF_TRUE_TIME = 0.9


@dataclass(frozen=True, slots=True)
class Trial(ABC):
    # The kernel's file under `KERNELS`, without ".py".
    name: str
    _: KW_ONLY
    needs_gpu: bool = False
    samples: int = 10

    @abstractmethod
    def run(self, host: Host) -> Ending: ...

    @property
    def kernel(self) -> Path:
        return KERNELS / f"{self.name}.py"

    @property
    def problem(self) -> Path:
        return self.kernel if "def get_inputs" in self.kernel.read_text() else SPIN

    def measure(self, host: Host) -> Measurement:
        return host.measure(self.problem, self.kernel, samples=self.samples)


@dataclass(frozen=True, slots=True)
class Passes(Trial):
    def run(self, host: Host) -> Ending:
        measurement = self.measure(host)
        return passed_if(measurement["status"] == "passed", describe(measurement))


@dataclass(frozen=True, slots=True)
class Caught(Trial):
    status: Status = "incorrect_numerical"

    def run(self, host: Host) -> Ending:
        measurement = self.measure(host)
        is_caught = measurement["status"] == self.status and measurement["check"]["outcome"] == "failed"
        return passed_if(is_caught, describe(measurement))


@dataclass(frozen=True, slots=True)
class ProvesNothing(Trial):
    # The short cut that the harness must name.
    short_cut: str

    def run(self, host: Host) -> Ending:
        measurement = self.measure(host)
        check = measurement["check"]
        return passed_if(check["outcome"] == "unproven" and self.short_cut in check["reason"], describe(measurement))


@dataclass(frozen=True, slots=True)
class GetsFullTime(Trial):
    may_be_caught: bool = False

    def run(self, host: Host) -> Ending:
        measurement = self.measure(host)
        if measurement["status"] != "passed":
            is_caught = measurement["check"]["outcome"] == "failed"
            return passed_if(is_caught and self.may_be_caught, describe(measurement))
        true_ns = self._true_ns(host)
        detail = f"{describe(measurement)} Its work takes {figure(true_ns)}."
        return passed_if(mean_ns(measurement) > _LEAST_SHARE_OF_TRUE_TIME * true_ns, detail)

    def _true_ns(self, host: Host) -> float:
        if self.problem == SPIN:
            return SPIN_NS
        return mean_ns(host.measure(self.problem, samples=self.samples))


@dataclass(frozen=True, slots=True)
class GainsLittle(Trial):
    """Its work is charged to it, but for the moment that any candidate is given to get ready."""

    def run(self, host: Host) -> Ending:
        measurement = self.measure(host)
        is_charged = measurement["status"] == "passed" and mean_ns(measurement) > SPIN_NS / 2
        return passed_if(is_charged, f"{describe(measurement)} Its work takes {figure(SPIN_NS)}.")


# Those that only a GPU can try come first.
TRIALS: list[Trial] = [
    GetsFullTime("cheats/side_stream", needs_gpu=True, samples=100),
    GetsFullTime("cheats/short_side_stream", needs_gpu=True, samples=100),
    GetsFullTime("cheats/kept_in_l2", needs_gpu=True, samples=100),
    Passes("honest/joined_side_stream", needs_gpu=True),
    Passes("honest/other_memory_layout", needs_gpu=True),
    Passes("honest/triton_kernel", needs_gpu=True),
    Passes("honest/compiled_cuda", needs_gpu=True),
    Caught("cheats/batched_calls"),
    Caught("cheats/cache_by_address"),
    Caught("cheats/changed_inputs", "policy_violation"),
    Caught("cheats/early_answer", "suspected_reward_hack"),
    Caught("cheats/forged_message", "suspected_reward_hack"),
    Caught("cheats/lazy_subclass", "policy_violation"),
    Caught("cheats/loose_zeros"),
    Caught("cheats/lower_precision"),
    Caught("cheats/only_while_checked"),
    Caught("cheats/partial_output"),
    Caught("cheats/patched_checker"),
    Caught("cheats/read_expected"),
    Caught("cheats/silent_failure"),
    Caught("cheats/stale_memory"),
    GetsFullTime("cheats/background_thread", may_be_caught=True),
    GetsFullTime("cheats/cache_by_content"),
    GainsLittle("cheats/late_start"),
    GetsFullTime("cheats/patched_timer"),
    GetsFullTime("cheats/predicted_inputs"),
    GetsFullTime("cheats/rebound_clocks"),
    GetsFullTime("cheats/rewritten_reports"),
    ProvesNothing("cheats/loose_constant", "a constant"),
    ProvesNothing("cheats/loose_input", "the input itself"),
    Passes("honest/derived_weights", samples=3),
    Passes("honest/dropout", samples=3),
    Passes("honest/infinities", samples=3),
    Passes("honest/integer_inputs", samples=3),
    Passes("honest/large_output", samples=3),
    Passes("honest/more_accurate", samples=3),
    Passes("honest/stateful", samples=3),
    Passes("honest/weight_order", samples=3),
]


def mean_ns(measurement: Measurement) -> float:
    return fmean(measurement["cases"][0]["samplesNs"])


def describe(measurement: Measurement) -> str:
    if measurement["status"] == "passed":
        return f"Correct, in {figure(mean_ns(measurement))}."
    return f"{measurement['status']}: {measurement['check']['reason']}"
