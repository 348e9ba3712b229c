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


class MergedRepeats(NamedTuple):
    """The one entry that a kernel's repeats make."""

    entry: RankingEntry
    # The repeat that gets the rank.
    representative: RunStanding
    # The repeat that gets the credit for a record time.
    earliest: RunStanding


def hold_back_later_submissions(eligible: list[RunStanding]) -> None:
    """Keep an unverified submission out of the ranking where its code already has a run from somebody else.

    Anyone can send in another's code with any time, and that must not move the code's entry. A copy is always filed as
    an implementation of its own, so a later run of the first implementation is from its owner and does count.
    """
    first_runs: dict[str, RunFacts] = {}
    for standing in sorted(eligible, key=lambda standing: standing.run.published_at):
        run = standing.run
        first = first_runs.setdefault(run.kernel, run)
        is_later_copy = run.published_at > first.published_at and run.implementation != first.implementation
        if is_later_copy and run.source == COMMUNITY and standing.level < Level.VERIFIED:
            detail = "Its group already had a run of the same code. It counts once a controlled rerun verifies it."
            standing.notices.append(Notice(NoticeKind.UNVERIFIED_SUBMISSION, "Awaits verification", detail))


def merge_repeats(eligible: list[RunStanding], unit: str, is_leaderboard: bool) -> list[MergedRepeats]:
    """One entry for each kernel. It also gives each repeat the notice that says so."""
    by_kernel = defaultdict(list)
    for standing in eligible:
        by_kernel[standing.run.kernel].append(standing)
    noise = noise_of(unit)
    merged = []
    for repeats in by_kernel.values():
        if len(repeats) == 1:
            merged.append(_merge(repeats[0], repeats, noise))
            continue
        spread = _spread(repeats, unit)
        parts = _by_submission(repeats) if is_leaderboard else [repeats]
        for part in parts:
            representative = _representative(part, unit)
            merged.append(_merge(representative, part, noise))
            _add_notices(part, representative, count=len(repeats), spread=spread)
    return merged


def _add_notices(repeats: list[RunStanding], representative: RunStanding, *, count: int, spread: str) -> None:
    detail = f"The same code was measured {count:,} times in this group: {spread}."
    for standing in repeats:
        if standing is representative:
            notice = Notice(NoticeKind.REPEATED, f"{count:,} repeats, {spread}", detail)
        else:
            notice = Notice(
                NoticeKind.REPEAT,
                f"One of {count:,} repeats",
                f"{detail} One run stands for them all.",
                instead=representative.run.id,
            )
        standing.notices.append(notice)


def _spread(repeats: list[RunStanding], unit: str) -> str:
    values = [cast(float, standing.run.value) for standing in repeats]
    lowest, highest = figure(min(values), unit), figure(max(values), unit)
    return f"all {lowest}" if lowest == highest else f"{lowest} to {highest}"


def _by_submission(repeats: list[RunStanding]) -> list[list[RunStanding]]:
    """A leaderboard gives each submission a place, even where two people sent the same code."""
    submissions = defaultdict(list)
    for standing in repeats:
        submissions[standing.run.implementation].append(standing)
    return list(submissions.values())


def _representative(repeats: list[RunStanding], unit: str) -> RunStanding:
    """The median of the claims with the highest evidence level. Of two medians it is the worse, so luck gains nothing.

    A rerun's measurement stands for the kernel only where no claim does.
    """
    sign = direction(unit) or 1
    claims = [standing for standing in repeats if standing.run.source != RERUNS] or repeats
    best_level = max(standing.level for standing in claims)
    candidates = [standing for standing in claims if standing.level == best_level]
    candidates.sort(
        key=lambda standing: (sign * cast(float, standing.run.value), standing.run.observed_at, standing.run.id)
    )
    return candidates[len(candidates) // 2]


def _merge(representative: RunStanding, repeats: list[RunStanding], noise: float) -> MergedRepeats:
    earliest = representative
    measured: list[float | None] = []
    for repeat in repeats:
        measured += (repeat.run.low, repeat.run.value, repeat.run.high)
        if (repeat.run.observed_at, repeat.run.id) < (earliest.run.observed_at, earliest.run.id):
            earliest = repeat
    run = representative.run
    value = cast(float, run.value)
    low, high = noise_range(value, noise, measured)
    entry = RankingEntry(run.id, run.kernel, earliest.run.observed_at, value, low, high)
    return MergedRepeats(entry, representative, earliest)
