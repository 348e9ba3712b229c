"""A run's standing: its rank, its evidence level, and every notice that a reader of its number must see."""

from collections.abc import Sequence
from dataclasses import dataclass

from kernelindex_kit.policy.assessment import RunFacts, RunStanding, assess
from kernelindex_kit.policy.comparison import direction
from kernelindex_kit.policy.notices import reasons_unranked
from kernelindex_kit.policy.ranking import LEADERBOARDS, RankingEntry, dense_ranks, successive_bests
from kernelindex_kit.policy.repeats import hold_back_later_submissions, merge_repeats
from kernelindex_kit.policy.sources import COMMUNITY, known_source


@dataclass(frozen=True, slots=True)
class GroupStanding:
    runs: list[RunStanding]
    source_native: bool
    # How many entries are ranked.
    size: int
    # The entries that were the best in turn. The present best is last.
    bests: list[RankingEntry]
    # The best entry's time is a record time only if it ranks above another kernel.
    has_record_time: bool


def standings_of(runs: Sequence[RunFacts], *, unit: str, least_ns: float | None) -> GroupStanding:
    """For all the runs of one comparison group. `least_ns` is the physical limit of its workload, if known."""
    sources = {run.source for run in runs}
    # One imported run is enough, whenever it came. Otherwise a submission could get in ahead of a leaderboard.
    source_native = any(known_source(source).imported for source in sources)
    is_leaderboard = not sources.isdisjoint(LEADERBOARDS)
    sign = direction(unit) or 1

    standings = assess(runs, unit, least_ns, source_native)
    if COMMUNITY in sources:
        hold_back_later_submissions(_eligible(standings))
    merged = merge_repeats(_eligible(standings), unit, is_leaderboard)
    entries = [repeats.entry for repeats in merged]
    ranks = dense_ranks(entries, sign=sign, strict=not is_leaderboard)
    bests = successive_bests(entries, ranks, sign=sign)
    beaten = (entry for entry, rank in zip(entries, ranks, strict=True) if rank > 1)
    has_record_time = any(entry.kernel != bests[-1].kernel for entry in beaten)

    record_setters = {entry.run for entry in bests} if has_record_time else set()
    for repeats, rank in zip(merged, ranks, strict=True):
        repeats.representative.rank = rank
        repeats.earliest.set_record = repeats.entry.run in record_setters
    for standing in standings:
        if standing.notices:
            # Those that keep it out of the ranking come first.
            standing.notices.sort(key=lambda notice: notice.unranks, reverse=True)
    return GroupStanding(standings, source_native, len(entries), bests, has_record_time)


def _eligible(standings: list[RunStanding]) -> list[RunStanding]:
    """Those that no notice keeps out of the ranking."""
    return [standing for standing in standings if not standing.notices or not reasons_unranked(standing.notices)]
