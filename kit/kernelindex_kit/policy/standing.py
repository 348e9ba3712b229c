"""A run's standing: its rank, its evidence level, and every notice that a reader of its number must see."""

from collections.abc import Sequence
from dataclasses import dataclass

from kernelindex_kit.policy.assessment import RunFacts, RunStanding, assess
from kernelindex_kit.policy.comparison import direction
from kernelindex_kit.policy.notices import reasons_unranked
from kernelindex_kit.policy.ranking import LEADERBOARDS, RankingEntry, dense_ranks, successive_bests
from kernelindex_kit.policy.repeats import enter, hold_back_later_submissions
from kernelindex_kit.policy.sources import COMMUNITY, known_source


@dataclass(frozen=True, slots=True)
class GroupStanding:
    runs: list[RunStanding]
    source_native: bool
    # How many entries are ranked.
    size: int
    # The entries that led in turn, the present leader last.
    bests: list[RankingEntry]
    # Whether the leader ranks above another kernel, and so holds a record.
    has_record_time: bool


def standings_of(runs: Sequence[RunFacts], *, unit: str, least_ns: float | None) -> GroupStanding:
    """For all the runs of one comparison group. `least_ns` is the physical limit of its workload, if known."""
    sources = {run.source for run in runs}
    # Any imported run makes it so, whenever it came: otherwise a submission could get in ahead of a leaderboard.
    source_native = any(known_source(source).imported for source in sources)
    is_leaderboard = not sources.isdisjoint(LEADERBOARDS)
    sign = direction(unit) or 1

    standings = assess(runs, unit, least_ns, source_native)
    if COMMUNITY in sources:
        hold_back_later_submissions(_eligible(standings))
    entrants = enter(_eligible(standings), unit, is_leaderboard)
    entries = [entrant.entry for entrant in entrants]
    ranks = dense_ranks(entries, sign=sign, strict=not is_leaderboard)
    bests = successive_bests(entries, ranks, sign=sign)
    has_record_time = any(
        rank > 1 and entry.kernel != bests[-1].kernel for entry, rank in zip(entries, ranks, strict=True)
    )

    record_setters = {entry.run for entry in bests} if has_record_time else set()
    for entrant, rank in zip(entrants, ranks, strict=True):
        entrant.middle.rank = rank
        entrant.first.set_record = entrant.entry.run in record_setters
    for standing in standings:
        if standing.notices:
            standing.notices.sort(key=lambda notice: not notice.unranks)
    return GroupStanding(standings, source_native, len(entries), bests, has_record_time)


def _eligible(standings: list[RunStanding]) -> list[RunStanding]:
    return [one for one in standings if not (one.notices and reasons_unranked(one.notices))]
