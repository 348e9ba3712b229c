"""Ending processes that may start others while they are being ended."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

import psutil

_SECONDS_BETWEEN_ROUNDS = 0.005


def kill_until(is_over: Callable[[], bool], processes: Callable[[], Iterable[psutil.Process]]) -> None:
    while not is_over():
        for process in processes():
            with suppress(psutil.Error):
                process.kill()
        time.sleep(_SECONDS_BETWEEN_ROUNDS)
