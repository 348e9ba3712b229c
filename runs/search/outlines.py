"""An operation's comparison groups in outline, and which of them a query's sizes mean."""

import math
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

import orjson

from runs.search.words import LONGEST_TERM

# The values on each axis.
type Sizes = dict[str, list[int]]

# The distance to a group that has no axis for a size. No real one comes near it.
_UNANSWERED = 99.0
# What a term needs after an axis's name, for "=" and the value.
_ROOM_FOR_VALUE = 20


class Size(NamedTuple):
    """A size in a query."""

    value: int
    # As typed. Empty for a bare number, which any axis can answer.
    axis: str = ""
    # Written as `d=4096`. Sources name axes as they like, so in an operation with no such axis any can answer.
    written: bool = False


class GroupOutline(NamedTuple):
    key: str
    gpu: str
    dtypes: list[str]
    # A suite has several values on an axis.
    sizes: Sizes
    suite: bool


class MissingSize(NamedTuple):
    """A size that the chosen group lacks, with the axis and the measured values that come nearest."""

    size: Size
    axis: str
    # Each with the key of a group that has it.
    nearest: list[tuple[int, str]]


# A size that a group must answer, with the axes that could have it.
_Wanted = tuple[Size, list[str]]
# How far a size is from a group's nearest value, and on which axis.
_Fit = tuple[float, str, Size]


@lru_cache(maxsize=1024)
def axis_spellings(axis: str) -> frozenset[str]:
    """`num_kv_heads` also answers to kv, heads and h, as in `kv8` and `h32`."""
    words = [word for word in axis.split("_") if word]
    telling_words = [word for word in words if word not in ("num", "size", "len")]
    spellings = {"".join(words), "".join(word[0] for word in words)}
    spellings.update(telling_words)
    spellings.update(word[0] for word in telling_words)
    return frozenset(spelling[: LONGEST_TERM - _ROOM_FOR_VALUE] for spelling in spellings)


class OperationOutline(NamedTuple):
    # The axes whose value the operation itself fixes.
    constants: Sizes
    # Those with the most ranked entries first.
    groups: list[GroupOutline]

    def to_json(self) -> str:
        groups = [[group.key, group.gpu, group.dtypes, group.sizes, group.suite] for group in self.groups]
        return orjson.dumps([self.constants, groups]).decode()

    @classmethod
    def from_json(cls, text: str) -> OperationOutline:
        constants, stored = orjson.loads(text)
        groups = [
            GroupOutline(key=key, gpu=gpu, dtypes=dtypes, sizes=sizes, suite=suite)
            for key, gpu, dtypes, sizes, suite in stored
        ]
        return cls(constants, groups)

    def narrowed(self, gpus: Collection[str], dtypes: Collection[str]) -> OperationOutline:
        """Only the groups on one of `gpus` and with one of `dtypes`. An empty collection allows any."""
        groups = self.groups
        if gpus:
            groups = [group for group in groups if group.gpu in gpus]
        if dtypes:
            groups = [group for group in groups if any(dtype in group.dtypes for dtype in dtypes)]
        return OperationOutline(self.constants, groups)

    def by_nearness(self, sizes: Sequence[Size]) -> list[GroupOutline]:
        """A group of just the sizes asked for comes before a suite that includes them."""
        wanted = self._unsettled(sizes)
        if not wanted:
            return self.groups

        def distance_and_suite(group: GroupOutline) -> tuple[float, bool]:
            return sum(distance for distance, _, _ in self._fits(group, wanted)), group.suite

        return sorted(self.groups, key=distance_and_suite)

    def missing_sizes(self, group_key: str, sizes: Sequence[Size]) -> list[MissingSize]:
        chosen = next(group for group in self.groups if group.key == group_key)
        missing = []
        for distance, axis, size in self._fits(chosen, self._unsettled(sizes)):
            if distance and axis:
                missing.append(MissingSize(size, axis, self._neighbours(chosen, axis, size.value)))
        return missing

    def _neighbours(self, chosen: GroupOutline, axis: str, wanted: int) -> list[tuple[int, str]]:
        """The measured values on either side of `wanted`, on the chosen group's GPU."""
        # The last to have a value keeps it: the chosen group, or else the one listed first.
        key_by_value = {}
        for group in [*reversed(self.groups), chosen]:
            if group.gpu == chosen.gpu:
                for value in self._values(group, axis):
                    key_by_value[value] = group.key
        below = max((value for value in key_by_value if value <= wanted), default=None)
        above = min((value for value in key_by_value if value >= wanted), default=None)
        return sorted((value, key) for value, key in key_by_value.items() if value in (below, above))

    def _unsettled(self, sizes: Sequence[Size]) -> list[_Wanted]:
        """The sizes that the operation's constants do not answer. An axis that answers one is used up."""
        measured_axes = self.groups[0].sizes if self.groups else {}
        free_axes = list({**self.constants, **measured_axes})
        wanted = []
        named_first = sorted(sizes, key=lambda size: not size.axis)
        for size in named_first:
            candidates = _axes_that_could_have(size, free_axes)
            settled = next((axis for axis in candidates if size.value in self.constants.get(axis, [])), None)
            if settled:
                free_axes.remove(settled)
            elif candidates:
                wanted.append((size, candidates))
        return [(size, [axis for axis in candidates if axis in free_axes]) for size, candidates in wanted]

    def _fits(self, group: GroupOutline, wanted: list[_Wanted]) -> list[_Fit]:
        """How far each size is from the nearest axis. An axis answers one size, so `512x512` needs two."""
        fits = []
        taken_axes = []
        for size, axes in wanted:
            least_distance = _UNANSWERED
            nearest_axis = ""
            for axis in axes:
                if axis in taken_axes:
                    continue
                for value in self._values(group, axis):
                    # Sizes are compared by their ratio, in which zero counts as a half.
                    distance = abs(math.log((value or 0.5) / (size.value or 0.5)))
                    if distance < least_distance:
                        least_distance = distance
                        nearest_axis = axis
            taken_axes.append(nearest_axis)
            fits.append((least_distance, nearest_axis, size))
        return fits

    def _values(self, group: GroupOutline, axis: str) -> list[int]:
        return group.sizes.get(axis) or self.constants.get(axis, [])


def _axes_that_could_have(size: Size, axes: list[str]) -> list[str]:
    named_in_full = [axis for axis in axes if axis.replace("_", "") == size.axis]
    if named_in_full:
        return named_in_full
    if not size.axis:
        return list(axes)
    abbreviated = [axis for axis in axes if size.axis in axis_spellings(axis)]
    if size.written and not abbreviated:
        return list(axes)
    return abbreviated
