"""What differs between the manifests of the runs in a comparison."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from runs import facts
from runs.models import Run

# Compared runs are named by these, in order.
LETTERS = "ABCDEFGH"
# A longer value is written out for the first run that has it, and the others refer to that run.
LONGEST_REPEATED = 40
ABSENT = "not stated"
# "sha256:" and twelve digits.
_SHORT_DIGEST = 19


@dataclass(frozen=True, slots=True)
class Difference:
    """A field that is not the same for all the runs, with its value for each."""

    part: str
    field: str
    values: list[str]

    @property
    def abridged(self) -> list[str]:
        abridged = []
        for position, value in enumerate(self.values):
            first = self.values.index(value)
            if first < position and len(value) > LONGEST_REPEATED:
                abridged.append(f"as {LETTERS[first]}")
            else:
                abridged.append(value)
        return abridged


class _Part(NamedTuple):
    """Something that runs can differ in."""

    # Two runs are the same in this part exactly when this is equal for both.
    identity: Callable[[Run], str]
    facts: Callable[[Run], facts.Facts]


def _operation_facts(run: Run) -> facts.Facts:
    return [("Title", run.group.operation.title), ("Family", run.group.operation.family)]


def _workload_facts(run: Run) -> facts.Facts:
    workload = run.group.workload.manifest
    operation = run.group.operation.manifest
    shared_sizes, cases = facts.suite_cases(workload.spec, operation.spec)
    return [
        *facts.workload_facts(workload.spec, operation.spec, workload.title),
        ("Shared sizes", shared_sizes),
        ("Sizes by case", "; ".join(case for case in cases if case)),
    ]


def _protocol_facts(run: Run) -> facts.Facts:
    return facts.protocol_facts(run.group.protocol.manifest.spec)


def _environment_facts(run: Run) -> facts.Facts:
    return facts.environment_facts(run.group.environment.manifest.spec)


def _metric_facts(run: Run) -> facts.Facts:
    group = run.group
    if not group.metric:
        return [("Measured", "nothing")]
    return [("Measured", f"{group.statistic} {group.metric} ({group.unit})")]


def _implementation_facts(run: Run) -> facts.Facts:
    implementation = run.implementation
    return [
        ("Project", implementation.project.name),
        ("Revision", implementation.revision),
        ("Language", implementation.language),
        ("Interface", implementation.manifest.spec["callable"].get("interface", "")),
        ("Licence", implementation.license),
        ("Source file", implementation.source_digest[:_SHORT_DIGEST]),
    ]


_PARTS = {
    "operation": _Part(lambda run: run.group.operation_id, _operation_facts),
    "workload": _Part(lambda run: run.group.workload_id, _workload_facts),
    "protocol": _Part(lambda run: run.group.protocol_id, _protocol_facts),
    "environment": _Part(lambda run: run.group.environment_id, _environment_facts),
    "metric": _Part(lambda run: f"{run.group.metric}:{run.group.statistic}:{run.group.unit}", _metric_facts),
    "implementation": _Part(lambda run: run.implementation_id, _implementation_facts),
}


def differing_parts(runs: list[Run]) -> list[str]:
    return [name for name, part in _PARTS.items() if _differ([part.identity(run) for run in runs])]


def differences_between(runs: list[Run]) -> list[Difference]:
    differences = []
    for name in differing_parts(runs):
        differences += _differences_in(name, runs)
    return differences


def _differences_in(name: str, runs: list[Run]) -> list[Difference]:
    part = _PARTS[name]
    facts_by_run = [dict(part.facts(run)) for run in runs]
    all_fields: dict[str, str] = {}
    for run_facts in facts_by_run:
        all_fields |= run_facts

    differences = []
    for field in all_fields:
        values = [run_facts.get(field) or ABSENT for run_facts in facts_by_run]
        if _differ(values):
            differences.append(Difference(name, field, values))
    if differences:
        return differences

    # Manifests can differ in something that no fact shows, such as the seed of an input.
    digests = [part.identity(run)[:_SHORT_DIGEST] for run in runs]
    return [Difference(name, "Digest", digests)]


def _differ(values: list[str]) -> bool:
    return len(set(values)) > 1
