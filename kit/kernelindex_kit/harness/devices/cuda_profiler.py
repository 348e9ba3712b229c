"""A call's time as CUPTI gives it, through PyTorch's profiler: from its first kernel's start to its last one's end."""

from collections.abc import Callable

from torch.profiler import ProfilerActivity, profile, record_function, supported_activities

from kernelindex_kit.harness.task import RunnerTrouble

_LABEL = "kernelindex_timed_call"

Call = Callable[[], object]


def profiled_time(make_call: Callable[[Call], object], call: Call) -> int:
    """Nanoseconds. `make_call` surrounds `call` with work of its own, which is not counted."""
    if ProfilerActivity.CUDA not in supported_activities():  # type: ignore[no-untyped-call]
        raise RunnerTrouble("The claim was timed with CUPTI, and this PyTorch has none.")

    def labelled_call() -> None:
        with record_function(_LABEL):
            call()

    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as recording:
        make_call(labelled_call)
    on_device = [event for event in recording.events() or () if event.device_type.name == "CUDA"]
    if not on_device:
        raise RunnerTrouble("CUPTI recorded nothing. Another profiler may be using it.")
    # On each stream, the profiler repeats over each launch only its innermost label, and torch.compile adds labels.
    # Nothing outside the call has one.
    spans = [event.time_range for event in on_device if event.is_user_annotation]
    if not spans:
        return 0
    microseconds = max(span.end for span in spans) - min(span.start for span in spans)
    return round(float(microseconds) * 1e3)
