"""Two to eight runs side by side. Runs of one comparison group get ratios and may have a winner."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from catalog.links import compare_query, compare_url
from catalog.ratios import Ratio, ratio_of
from catalog.reads.differences import LETTERS, Difference, differences_between, differing_parts
from catalog.reads.noise import NoiseRange, is_same_kernel, noise_range_of
from kernelindex_kit.policy.notices import in_brief
from runs.models import Run


@dataclass(frozen=True, slots=True)
class ComparisonRow:
    letter: str
    run: Run
    # To the baseline of its own group. None unless both are ranked, and are different kernels.
    ratio: Ratio | None = None
    # How it compares with that baseline, in words.
    against: str = ""
    is_baseline: bool = False

    @property
    def name(self) -> str:
        return f"{self.run.implementation.title} ({self.letter})"


class _Outcome(NamedTuple):
    winner: Run | None
    conclusion: str


@dataclass(frozen=True)
class Comparison:
    runs: list[Run]

    @cached_property
    def query(self) -> str:
        return compare_query(run.id for run in self.runs)

    @property
    def url(self) -> str:
        return compare_url(run.id for run in self.runs)

    @cached_property
    def rows(self) -> list[ComparisonRow]:
        """In the order of `runs`. A group's baseline is the first of its runs that is ranked."""
        return [self._row(letter, run) for letter, run in zip(LETTERS, self.runs, strict=False)]

    @cached_property
    def rows_by_group(self) -> list[list[ComparisonRow]]:
        rows_by_key = defaultdict(list)
        for row in self.rows:
            rows_by_key[row.run.group_id].append(row)
        return list(rows_by_key.values())

    @property
    def comparable(self) -> bool:
        return len(self.rows_by_group) == 1

    @cached_property
    def differences(self) -> list[Difference]:
        return differences_between(self.runs)

    @property
    def winner(self) -> Run | None:
        return self._outcome.winner

    @property
    def conclusion(self) -> str:
        return self._outcome.conclusion

    def _row(self, letter: str, run: Run) -> ComparisonRow:
        ranked = [other for other in self.runs if other.group_id == run.group_id and other.standing.rank]
        if run not in ranked or len(ranked) < 2:
            return ComparisonRow(letter, run)

        baseline = ranked[0]
        ratio = ratio_of(run, baseline, run.group.unit)
        if run == baseline:
            return ComparisonRow(letter, run, ratio, "baseline", is_baseline=True)
        if is_same_kernel(run, baseline):
            return ComparisonRow(letter, run, None, "the same kernel")
        if self._is_within_noise(run, baseline):
            return ComparisonRow(letter, run, ratio, "within noise")
        return ComparisonRow(letter, run, ratio, str(ratio))

    @cached_property
    def _noise_ranges(self) -> dict[Run, NoiseRange]:
        return {run: noise_range_of(run) for run in self.runs if run.standing.rank}

    def _is_within_noise(self, run: Run, other: Run) -> bool:
        return self._noise_ranges[run].overlaps(self._noise_ranges[other])

    @cached_property
    def _outcome(self) -> _Outcome:
        if not self.comparable:
            parts = [part for part in differing_parts(self.runs) if part != "implementation"]
            return _no_winner(f"these runs differ in {_listed(parts)}, so their numbers do not measure the same thing.")
        if all(is_same_kernel(run, self.runs[0]) for run in self.runs):
            return _no_winner("these runs are repeats of one kernel, so they show only how its result varies.")

        ranked = [row for row in self.rows if row.run.standing.rank]
        if len(ranked) < 2:
            unranked = [row for row in self.rows if not row.run.standing.rank]
            return _no_winner(f"fewer than two of these runs are ranked.{_notices(unranked)}")

        first, *others = sorted(ranked, key=lambda row: row.run.standing.rank or 0)
        tied = [row for row in others if row.run.standing.rank == first.run.standing.rank]
        if tied:
            return _no_winner(f"{_names([first, *tied])} are tied.")
        same_kernel = [row for row in others if is_same_kernel(row.run, first.run)]
        if same_kernel:
            return _no_winner(f"{_names([first, *same_kernel])} are the same kernel.")
        within_noise = [row for row in others if self._is_within_noise(row.run, first.run)]
        if within_noise:
            return _no_winner(f"{_names([first, *within_noise])} differ by no more than noise.")

        second = others[0]
        ratio = ratio_of(first.run, second.run, first.run.group.unit)
        return _Outcome(first.run, f"{first.name} leads: {ratio} than {second.name}.{_notices([first, second])}")


def _no_winner(reason: str) -> _Outcome:
    return _Outcome(None, f"No winner: {reason}")


def _notices(rows: list[ComparisonRow]) -> str:
    """A sentence for each run that has notices, each after a space."""
    text = ""
    for row in rows:
        if notices := row.run.standing.notices:
            text += f" {row.letter}: {in_brief(notices)}."
    return text


def _names(rows: list[ComparisonRow]) -> str:
    return _listed([row.name for row in rows])


def _listed(words: list[str]) -> str:
    *most, last = words
    return f"{', '.join(most)} and {last}" if most else last
