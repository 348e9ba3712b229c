"""Runs of one kernel in one group, which enter the ranking as one."""

from collections import defaultdict
from typing import NamedTuple, cast

from kernelindex_kit.policy.assessment import RunFacts, RunStanding
from kernelindex_kit.policy.comparison import direction
from kernelindex_kit.policy.evidence import (
    Level,
)
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.notices import Notice, NoticeKind
from kernelindex_kit.policy.ranking import RankingEntry, noise_of, noise_range
from kernelindex_kit.policy.sources import COMMUNITY, RERUNS


class Entrant(NamedTuple):
    entry: RankingEntry
    # The repeat that is ranked, and the one that was observed first.
    middle: RunStanding
    first: RunStanding


def hold_back_later_submissions(eligible: list[RunStanding]) -> None:
    """Anyone can send in another's code with any time, which must not move the entry that the code already has.

    Such a copy is filed as an implementation of its own. So a run of the first implementation is its owner's.
    """
    first_runs: dict[str, RunFacts] = {}
    for standing in sorted(eligible, key=lambda one: one.run.published_at):
        run = standing.run
        first = first_runs.setdefault(run.kernel, run)
        is_later_copy = run.published_at > first.published_at and run.implementation != first.implementation
        if is_later_copy and run.source == COMMUNITY and standing.level < Level.VERIFIED:
            detail = "Its group already had a run of the same code. It counts once a controlled rerun verifies it."
            standing.notices.append(Notice(NoticeKind.UNVERIFIED_SUBMISSION, "Awaits verification", detail))


def enter(eligible: list[RunStanding], unit: str, is_leaderboard: bool) -> list[Entrant]:
    """One entry for each kernel, with the run that stands for it. It also tells each repeat that it is one."""
    by_kernel = defaultdict(list)
    for standing in eligible:
        by_kernel[standing.run.kernel].append(standing)
    noise = noise_of(unit)
    entrants = []
    for repeats in by_kernel.values():
        if len(repeats) == 1:
            entrants.append(_entrant(repeats[0], repeats, noise))
            continue
        spread = _spread(repeats, unit)
        detail = f"The same code was measured {len(repeats):,} times in this group: {spread}."
        for entered in _by_submission(repeats) if is_leaderboard else [repeats]:
            middle = _middle(entered, unit)
            entrants.append(_entrant(middle, entered, noise))
            for standing in entered:
                if standing is middle:
                    notice = Notice(NoticeKind.REPEATED, f"{len(repeats):,} repeats, {spread}", detail)
                else:
                    label = f"One of {len(repeats):,} repeats"
                    notice = Notice(NoticeKind.REPEAT, label, f"{detail} One run stands for them all.", middle.run.id)
                standing.notices.append(notice)
    return entrants


def _spread(repeats: list[RunStanding], unit: str) -> str:
    values = [cast(float, one.run.value) for one in repeats]
    lowest, highest = figure(min(values), unit), figure(max(values), unit)
    return f"all {lowest}" if lowest == highest else f"{lowest} to {highest}"


def _by_submission(repeats: list[RunStanding]) -> list[list[RunStanding]]:
    """A leaderboard gives each submission a place, even where two people sent the same code."""
    submissions = defaultdict(list)
    for standing in repeats:
        submissions[standing.run.implementation].append(standing)
    return list(submissions.values())


def _middle(repeats: list[RunStanding], unit: str) -> RunStanding:
    """The median of the best-evidenced claims. Of two in the middle it is the worse, so luck gains nothing.

    A rerun's measurement stands for the kernel only where no claim does.
    """
    sign = direction(unit) or 1
    claims = [one for one in repeats if one.run.source != RERUNS] or repeats
    best_level = max(one.level for one in claims)
    candidates = [one for one in claims if one.level == best_level]
    candidates.sort(key=lambda one: (sign * cast(float, one.run.value), one.run.observed_at, one.run.id))
    return candidates[len(candidates) // 2]


def _entrant(middle: RunStanding, repeats: list[RunStanding], noise: float) -> Entrant:
    run, first = middle.run, middle
    value = cast(float, run.value)
    measured: list[float | None] = []
    for repeat in repeats:
        measured += (repeat.run.low, repeat.run.value, repeat.run.high)
        if (repeat.run.observed_at, repeat.run.id) < (first.run.observed_at, first.run.id):
            first = repeat
    low, high = noise_range(value, noise, measured)
    return Entrant(RankingEntry(run.id, run.kernel, first.run.observed_at, value, low, high), middle, first)
