"""Two to eight runs side by side: ratios inside a comparison group, and only their differences across groups."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from django.conf import settings
from django.core.exceptions import BadRequest

from backplane.refusal import Refusal
from catalog.ratios import Ratio, ratio_of
from catalog.reads.noise import Range, is_same_kernel, range_of
from kernelindex_kit.policy.notices import in_brief
from runs import facts
from runs.lookup import find_run, why_no_run
from runs.models import Run

LETTERS = "ABCDEFGH"
MOST_RUNS = len(LETTERS)
# Each is looked up, and several may name one run.
MOST_REFERENCES = 2 * MOST_RUNS
LONGEST_REPEATED = 40
ABSENT = "not stated"


@dataclass(frozen=True, slots=True)
class Compared:
    letter: str
    run: Run
    # To the baseline of its own group. None unless both are ranked, and are different kernels.
    ratio: Ratio | None = None
    # How it stands to that baseline, in words.
    against: str = ""
    is_baseline: bool = False


@dataclass(frozen=True, slots=True)
class Difference:
    """A field that is not the same for all the runs, with its value for each."""

    part: str
    field: str
    values: list[str]

    @property
    def abridged(self) -> list[str]:
        """A long value is given once."""
        firsts = map(self.values.index, self.values)
        return [
            f"as {LETTERS[first]}" if first < place and len(value) > LONGEST_REPEATED else value
            for place, (first, value) in enumerate(zip(firsts, self.values, strict=True))
        ]


def _workload_facts(run: Run) -> facts.Facts:
    workload, operation = run.group.workload.manifest.spec, run.group.operation.manifest.spec
    shared, cases = facts.suite_cases(workload, operation)
    sizes = [("Shared sizes", shared), ("Sizes by case", "; ".join(filter(None, cases)))]
    return [*facts.workload_facts(workload, operation, run.group.workload.manifest.title), *sizes]


def _implementation_facts(run: Run) -> facts.Facts:
    code = run.implementation
    interface = code.manifest.spec["callable"].get("interface", "")
    return [
        ("Project", code.project.name),
        ("Revision", code.revision),
        ("Language", code.language),
        ("Interface", interface),
        ("Licence", code.license),
        ("Source file", code.source_digest[:19]),
    ]


_PARTS: dict[str, Callable[[Run], facts.Facts]] = {
    "operation": lambda run: [("Title", run.group.operation.title), ("Family", run.group.operation.family)],
    "workload": _workload_facts,
    "protocol": lambda run: facts.protocol_facts(run.group.protocol.manifest.spec),
    "environment": lambda run: facts.environment_facts(run.group.environment.manifest.spec),
    "metric": lambda run: [("Measured", f"{run.group.statistic} {run.group.metric} ({run.group.unit})")],
    "implementation": _implementation_facts,
}


def _identity(run: Run, part: str) -> str:
    group = run.group
    if part == "metric":
        return f"{group.metric}:{group.statistic}:{group.unit}"
    return str(getattr(run if part == "implementation" else group, f"{part}_id"))


@dataclass(frozen=True)
class Comparison:
    runs: list[Run]

    @property
    def query(self) -> str:
        return "&".join(f"run={run.id}" for run in self.runs)

    @property
    def permalink(self) -> str:
        return f"{settings.SITE_URL}/compare?{self.query}"

    @cached_property
    def rows(self) -> list[Compared]:
        """In the order asked. A group's baseline is the first of its ranked runs."""
        return [self._row(letter, run) for letter, run in zip(LETTERS, self.runs, strict=False)]

    def _row(self, letter: str, run: Run) -> Compared:
        ranked = [other for other in self.runs if other.group_id == run.group_id and other.standing.rank]
        if run not in ranked or len(ranked) < 2:
            return Compared(letter, run)
        baseline = ranked[0]
        ratio = ratio_of(run, baseline, run.group.unit)
        if run == baseline:
            return Compared(letter, run, ratio, "baseline", is_baseline=True)
        if is_same_kernel(run, baseline):
            return Compared(letter, run, None, "the same kernel")
        return Compared(letter, run, ratio, "within noise" if self._is_within_noise(run, baseline) else str(ratio))

    @cached_property
    def _ranges(self) -> dict[Run, Range]:
        return {run: range_of(run) for run in self.runs if run.standing.rank}

    def _is_within_noise(self, run: Run, other: Run) -> bool:
        return self._ranges[run].overlaps(self._ranges[other])

    @cached_property
    def groups(self) -> list[list[Compared]]:
        keys = dict.fromkeys(run.group_id for run in self.runs)
        return [[row for row in self.rows if row.run.group_id == key] for key in keys]

    @property
    def comparable(self) -> bool:
        return len(self.groups) == 1

    @cached_property
    def differing(self) -> list[str]:
        return [part for part in _PARTS if len({_identity(run, part) for run in self.runs}) > 1]

    @property
    def winner(self) -> Run | None:
        return self._outcome[0]

    @property
    def conclusion(self) -> str:
        return self._outcome[1]

    @cached_property
    def _outcome(self) -> tuple[Run | None, str]:
        if not self.comparable:
            parts = _listed(part for part in self.differing if part != "implementation")
            return None, f"No winner: these runs differ in {parts}, so their numbers do not measure the same thing."
        if all(is_same_kernel(run, self.runs[0]) for run in self.runs):
            return None, "No winner: these runs are repeats of one kernel, so they show only how its result varies."
        ranked = sorted((row for row in self.rows if row.run.standing.rank), key=lambda row: row.run.standing.rank or 0)
        if len(ranked) < 2:
            unranked = [row for row in self.rows if row not in ranked]
            return None, f"No winner: fewer than two of these runs are ranked.{_notices(unranked)}"
        first, *others = ranked
        if tied := [row for row in others if row.run.standing.rank == first.run.standing.rank]:
            return None, f"No winner: {_names([first, *tied])} are tied."
        if twins := [row for row in others if is_same_kernel(row.run, first.run)]:
            return None, f"No winner: {_names([first, *twins])} are the same kernel."
        if close := [row for row in others if self._is_within_noise(row.run, first.run)]:
            return None, f"No winner: {_names([first, *close])} differ by no more than noise."
        second = others[0]
        ratio = ratio_of(first.run, second.run, first.run.group.unit)
        return first.run, f"{_name(first)} leads: {ratio} than {_name(second)}.{_notices([first, second])}"

    @cached_property
    def differences(self) -> list[Difference]:
        found = []
        for part in self.differing:
            columns = [dict(_PARTS[part](run)) for run in self.runs]
            fields = dict.fromkeys(field for column in columns for field in column)
            rows = [(field, [column.get(field) or ABSENT for column in columns]) for field in fields]
            # Manifests can differ in something that no fact shows, such as the seed of an input.
            digests = [("Digest", [_identity(run, part)[:19] for run in self.runs])]
            found += [Difference(part, *row) for row in [row for row in rows if len({*row[1]}) > 1] or digests]
        return found


@dataclass(frozen=True, slots=True)
class Picked:
    """The runs that some references name, and what is wrong with the others."""

    runs: list[Run]
    unknown: list[str]
    refusals: list[Refusal]


def pick(references: Iterable[str]) -> Picked:
    """A reference is a run's id, digest or address. A run that is named twice counts once."""
    given = {_name_in(text): text for text in references if text.strip()}
    found = {name: find_run(name) for name in list(given)[:MOST_REFERENCES]}
    runs = list(dict.fromkeys(run for run in found.values() if run))
    unknown = [name for name, run in found.items() if not run]
    refusals = [Refusal(why_no_run(name), status=404) for name in unknown]
    if len(runs) > MOST_RUNS or len(given) > MOST_REFERENCES:
        refusals.append(Refusal(f"Compare takes at most {MOST_RUNS} runs, and {len(given)} were picked.", status=400))
    return Picked(runs[:MOST_RUNS], [given[name] for name in unknown], refusals)


def comparison_of(references: Iterable[str]) -> Comparison:
    """For a reply that has no way to show a comparison together with what is wrong with it."""
    picked = pick(references)
    if picked.refusals:
        raise picked.refusals[0]
    if len(picked.runs) < 2:
        raise BadRequest("Compare needs 2 different runs, each as a “run” parameter.")
    return Comparison(picked.runs)


def _name_in(reference: str) -> str:
    tail = reference.strip().rpartition("/runs/")[2]
    return re.sub(r"(?<=\w)[/?#].*", "", tail)


def _notices(rows: list[Compared]) -> str:
    noticed = (row for row in rows if row.run.standing.notices)
    return "".join(f" {row.letter}: {in_brief(row.run.standing.notices)}." for row in noticed)


def _names(rows: list[Compared]) -> str:
    return _listed(map(_name, rows))


def _name(row: Compared) -> str:
    return f"{row.run.implementation.title} ({row.letter})"


def _listed(words: Iterable[str]) -> str:
    *most, last = words
    return f"{', '.join(most)} and {last}" if most else last
