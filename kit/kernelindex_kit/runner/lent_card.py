"""A GPU that its owner uses too, and on which the owner's work always comes first."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

import psutil

from kernelindex_kit.harness import RunnerTrouble
from kernelindex_kit.harness.nvml import Monitor

log = logging.getLogger(__name__)

# The driver's busy figure is an average, which holds our own work for this long.
LINGERING_SECONDS = 2
# During a job. Each look calls the driver, whose locks a timed call needs too.
SECONDS_BETWEEN_LOOKS = 1
# The judge and the candidate.
_PROCESSES_OF_A_JOB = 2


class LentCard:
    def __init__(self, monitor: Monitor, *, idle_seconds: float) -> None:
        """Raises `RunnerTrouble` for a card whose processes cannot be listed."""
        monitor.computing_processes()
        self._monitor = monitor
        self._idle_seconds = idle_seconds
        self._owner_seen_at = -math.inf
        # Describing the machine has just used the card.
        self._we_left_at = monotonic()
        self._looked_at = -math.inf
        self._is_borrowed = False
        self._ours: set[int] = set()
        self._drawing_before: set[int] = set()

    def is_free(self) -> bool:
        """Whether a job may start. The wait keeps it out of the gap between two of the owner's programs."""
        if not self._is_borrowed and self._is_in_use(wait_for_ours_to_pass=False):
            return False
        return monotonic() >= self._owner_seen_at + self._idle_seconds

    def is_taken(self) -> bool:
        """Whether anything uses the card now that a job's processes are gone. No kernel can bring that about."""
        return self._is_in_use(wait_for_ours_to_pass=True)

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        self._ours = set()
        self._drawing_before = self._monitor.drawing_processes()
        self._is_borrowed = True
        try:
            yield
        finally:
            self._we_left_at = monotonic()
            self._is_borrowed = False

    def is_wanted_back(self) -> bool:
        """During a job, when the busy figure says nothing of the owner."""
        if monotonic() < self._looked_at + SECONDS_BETWEEN_LOOKS:
            return False
        self._looked_at = monotonic()
        if not self._has_strangers():
            return False
        self._owner_seen_at = monotonic()
        return True

    def _has_strangers(self) -> bool:
        # Listed on both sides of the driver's list, since one of ours may start or end in between.
        self._ours |= _descendants()
        computing = self._monitor.computing_processes()
        # A desktop draws all the time, so only a new program counts.
        newly_drawing = self._monitor.drawing_processes() - self._drawing_before
        self._ours |= _descendants()
        if newly_drawing - self._ours:
            return True
        if computing & self._ours:
            return bool(computing - self._ours)
        # In a container the driver may give the host's numbers for processes. Ours can then only be counted.
        return len(computing) > _PROCESSES_OF_A_JOB

    def _is_in_use(self, *, wait_for_ours_to_pass: bool) -> bool:
        try:
            # The driver may list one of ours for a moment after it has been killed.
            in_use = bool(self._monitor.computing_processes() - self._ours)
            if not in_use and wait_for_ours_to_pass:
                self._monitor.require_idle()
            elif not in_use and monotonic() >= self._we_left_at + LINGERING_SECONDS:
                in_use = self._monitor.is_busy()
        except RunnerTrouble as trouble:
            # It stayed busy, or could not be read.
            log.warning("%s", trouble)
            in_use = True
        if in_use:
            self._owner_seen_at = monotonic()
        return in_use


def _descendants() -> set[int]:
    return {process.pid for process in psutil.Process().children(recursive=True)}
