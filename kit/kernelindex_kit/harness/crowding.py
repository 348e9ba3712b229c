"""Whether the judge and the candidate can each have a core to themselves."""

import os
from time import perf_counter, thread_time

import torch

_TRIAL_SECONDS = 0.03
_LEAST_SHARE = 0.8


def has_spare_core() -> bool:
    """Whether PyTorch's threads leave one for the judge."""
    return torch.get_num_threads() < len(os.sched_getaffinity(0))


def keeps_a_core() -> bool:
    """Spins for a moment, and tells whether it was left to."""
    started = perf_counter()
    worked = thread_time()
    while perf_counter() < started + _TRIAL_SECONDS:
        pass
    return thread_time() - worked >= _LEAST_SHARE * (perf_counter() - started)
