"""The order of a comparison group's entries, and the history of its record time."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from kernelindex_kit.policy.comparison import is_memory
from kernelindex_kit.policy.evidence import bears_out
from kernelindex_kit.records.digests import json_digest
from kernelindex_kit.records.kinds.implementation import ImplementationRevision

# The sources that publish a ranking of their own, which the index preserves.
LEADERBOARDS = frozenset({"gpumode-kernelbot", "sol-execbench"})
# An interval holds the noise within one run. From one run to the next, a time moves by at least this share too.
NOISE_BETWEEN_RUNS = 0.01


class RankingEntry(NamedTuple):
    """A run, which may stand for its repeats too. Noise could put its value anywhere from `low` to `high`."""

    run: UUID
    kernel: str
    # When the earliest of its repeats was observed.
    observed_at: datetime
    value: float
    low: float
    high: float


def kernel_of(implementation: ImplementationRevision) -> str:
    """A key that stays the same when the same code is sent in under another name, version or licence."""
    if "source" not in implementation:
        return json_digest(implementation)
    revision = implementation["projectRevision"]
    return json_digest(
        {
            "source": implementation["source"]["contentDigest"],
            "callable": implementation["callable"],
            "builds": implementation.get("buildVariants"),
            # The file may use others of its repository.
            "tree": revision.get("treeDigest") or revision.get("commit"),
        }
    )


def noise_of(unit: str) -> float:
    return 0 if is_memory(unit) else NOISE_BETWEEN_RUNS


def noise_range(value: float, noise: float, measured: Iterable[float | None]) -> tuple[float, float]:
    """Where noise could put `value`. `measured` has the values and the ends of the intervals of all its repeats."""
    ends = [end for end in measured if end is not None]
    ends += (value * (1 - noise), value * (1 + noise))
    return min(ends), max(ends)


def dense_ranks(entries: Sequence[RankingEntry], *, sign: int, strict: bool) -> list[int]:
    """The rank of each entry, in the order given. `sign` is 1 where the lowest value wins, and -1 otherwise.

    Equal values always tie. In a strict ranking an entry also joins a tie when its range overlaps that of every member.
    """
    # Among equal values the narrowest range goes first, so the order of arrival cannot change a rank.
    keys = [(sign * entry.value, entry.high - entry.low, entry.low) for entry in entries]
    best_first = sorted(range(len(entries)), key=keys.__getitem__)

    ranks = [0] * len(entries)
    rank = 0
    previous_value = None
    # The range that all members of the present tie share.
    shared_low, shared_high = math.inf, -math.inf
    for index in best_first:
        entry = entries[index]
        overlaps = entry.low <= shared_high and entry.high >= shared_low
        if entry.value == previous_value or (strict and overlaps):
            shared_low = max(shared_low, entry.low)
            shared_high = min(shared_high, entry.high)
        else:
            rank += 1
            shared_low, shared_high = entry.low, entry.high
        ranks[index] = rank
        previous_value = entry.value
    return ranks


def successive_bests(entries: Sequence[RankingEntry], ranks: Sequence[int], *, sign: int) -> list[RankingEntry]:
    """The entries that were the best when they were observed, oldest first.

    An entry must rank above the best before it: a tie is not enough. A kernel that betters itself replaces its own
    entry. An entry far behind the best value of its tie is in that tie only for being noisy, so it does not count.
    """
    ranked = list(zip(entries, ranks, strict=True))
    best_value_of_rank: dict[int, float] = {}
    for entry, rank in ranked:
        if rank not in best_value_of_rank or sign * entry.value < sign * best_value_of_rank[rank]:
            best_value_of_rank[rank] = entry.value

    bests: list[RankingEntry] = []
    best_rank = math.inf
    for entry, rank in sorted(ranked, key=_oldest_first):
        if rank < best_rank and bears_out(entry.value, best_value_of_rank[rank]):
            if bests and bests[-1].kernel == entry.kernel:
                bests.pop()
            bests.append(entry)
            best_rank = rank
    return bests


def _oldest_first(ranked: tuple[RankingEntry, int]) -> tuple[datetime, int, int]:
    entry, rank = ranked
    return entry.observed_at, rank, entry.run.int
