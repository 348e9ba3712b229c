"""The order of a comparison group's entries, and who holds its record."""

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
    """One contestant: a run, which may stand for repeats. Noise could put its value anywhere from `low` to `high`."""

    run: UUID
    kernel: str
    # That of its first repeat.
    observed_at: datetime
    value: float
    low: float
    high: float


def kernel_of(implementation: ImplementationRevision) -> str:
    """What stays the same when the same code is sent in under another name, version or licence."""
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
    """The rank of each entry, in the order given. Equal values always tie.

    In a strict ranking an entry also joins a tie when its range overlaps that of every member.
    """
    ranks = [0] * len(entries)
    # Among equal values the narrowest range goes first, so the order of arrival cannot change a rank.
    order = sorted((sign * entry.value, entry.high - entry.low, entry.low, at) for at, entry in enumerate(entries))
    rank, previous, floor, ceiling = 0, math.nan, math.inf, -math.inf
    for value, _, low, at in order:
        high = entries[at].high
        if value == previous or (strict and low <= ceiling and high >= floor):
            floor, ceiling = max(floor, low), min(ceiling, high)
        else:
            rank, floor, ceiling = rank + 1, low, high
        ranks[at], previous = rank, value
    return ranks


def successive_bests(entries: Sequence[RankingEntry], ranks: Sequence[int], *, sign: int) -> list[RankingEntry]:
    """The entries that led in turn. A tie takes no record, and a kernel that betters itself sets no second one.

    An entry that is far behind the best of its tie is there only for being noisy, so it does not lead.
    """
    best_values: dict[int, float] = {}
    for entry, rank in zip(entries, ranks, strict=True):
        if rank not in best_values or sign * entry.value < sign * best_values[rank]:
            best_values[rank] = entry.value
    holders: list[RankingEntry] = []
    best_rank = math.inf
    in_time = sorted(
        (entry.observed_at, rank, entry.run.int, entry) for entry, rank in zip(entries, ranks, strict=True)
    )
    for _, rank, _, entry in in_time:
        if rank < best_rank and bears_out(entry.value, best_values[rank]):
            if holders and holders[-1].kernel == entry.kernel:
                holders.pop()
            holders.append(entry)
            best_rank = rank
    return holders
