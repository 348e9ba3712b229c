"""Reading all that the standings of some comparison groups rest on, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from uuid import UUID

from django.db.models import Exists, F, OuterRef, QuerySet

from kernelindex_kit.importers.measurement import read_samples
from kernelindex_kit.policy.assessment import Disputed, RunFacts
from kernelindex_kit.policy.data_sheets import SHEETS
from kernelindex_kit.policy.evidence import Finding, Outcome
from kernelindex_kit.policy.physics import least_time
from kernelindex_kit.policy.ranking import kernel_of
from kernelindex_kit.policy.sources import RERUNS
from kernelindex_kit.policy.statistics import aggregation_of, real_statistic, statistic_of_cases
from kernelindex_kit.policy.work import FAMILIES
from kernelindex_kit.records.manifest import Manifest
from runs.models import Artifact, Dispute, Group, Implementation, Run, Verdict

# Every run has the leading fields of `RunFacts`, which are read as columns of the same names.
_COMMON = RunFacts._fields[: RunFacts._fields.index("successor")]
_COLUMNS = (*_COMMON, "group", "implementation__source_digest", "samples_digest", "superseded_by")


def facts_of_runs(keys: Collection[str], *more_columns: str) -> dict[str, list[tuple[RunFacts, tuple[Any, ...]]]]:
    """By group, each run's facts and its values for `more_columns`."""
    held = Artifact.objects.held()
    runs = Run.objects.filter(group__among=keys).annotate(
        holds_source=Exists(held.filter(pk=OuterRef("implementation__source_digest"))),
        holds_raw=Exists(held.filter(pk=OuterRef("samples_digest"))) | Exists(held.filter(pk=OuterRef("logs_digest"))),
        kernel=F("implementation"),
    )
    rows = list(runs.values_list(*_COLUMNS, *more_columns, named=True))
    rare = _rare_facts(keys, rows)
    by_group = defaultdict(list)
    for row in rows:
        facts = RunFacts(*row[: len(_COMMON)])
        if row.id in rare:
            facts = facts._replace(**rare[row.id])
        by_group[row.group].append((facts, row[len(_COLUMNS) :]))
    return by_group


def least_times(sources: Mapping[str, set[str]]) -> dict[str, float | None]:
    """The physical limit of each group's workload, where one can be derived. `sources` has those of each group."""
    groups = Group.objects.filter(pk__among=sources, metric="latency").values_list("key", "gpu", "operation__family")
    checked = Group.objects.filter(
        pk__among=[key for key, gpu, family in groups if gpu in SHEETS and family in FAMILIES]
    )
    limits = {}
    for key, gpu, *texts in checked.values_list("key", "gpu", "operation__text", "workload__text", "environment__text"):
        operation, workload, environment = (Manifest.stored(text, "") for text in texts)
        aggregation = real_statistic(aggregation_of(workload.spec), *sources[key])
        limits[key] = least_time(operation, workload.spec, environment.spec["hardware"], gpu, aggregation)
    return limits


def _rare_facts(keys: Collection[str], rows: Collection[Any]) -> dict[UUID, dict[str, Any]]:
    """The fields of `RunFacts` that most runs leave at their defaults, for the runs that do not."""
    by_field: dict[str, Mapping[UUID, Any]] = {
        "kernel": _kernels(rows),
        "successor": _successors_in_force(rows),
        "findings": _findings(keys),
        "incorrect": dict.fromkeys(_runs_of_incorrect_kernels(keys), True),
        "rerun_outcome": _rerun_outcomes(keys),
        "dispute": _disputes(keys),
        "sampled_ns": _sampled_times(rows),
    }
    by_run: dict[UUID, dict[str, Any]] = defaultdict(dict)
    for field, values in by_field.items():
        for run, value in values.items():
            by_run[run][field] = value
    return by_run


def _kernels(rows: Collection[Any]) -> dict[UUID, str]:
    """Only implementations that share their source with another in their group can be the same kernel."""
    sharing = defaultdict(set)
    for row in rows:
        if row.implementation__source_digest:
            sharing[row.group, row.implementation__source_digest].add(row.implementation)
    alike = {digest for digests in sharing.values() if len(digests) > 1 for digest in digests}
    stored = Implementation.objects.filter(pk__among=alike).values_list("digest", "text")
    kernels = {digest: kernel_of(Manifest.stored(text, digest).spec) for digest, text in stored}
    return {row.id: kernels[row.implementation] for row in rows if row.implementation in kernels}


def _successors_in_force(rows: Iterable[Any]) -> dict[UUID, UUID]:
    named = {row.id: row.superseded_by for row in rows if row.superseded_by}
    unretracted = set(Run.objects.filter(pk__among=set(named.values()), retracted_at=None).values_list("pk", flat=True))
    return {run: successor for run, successor in named.items() if successor in unretracted}


def _findings(keys: Collection[str]) -> dict[UUID, list[Finding]]:
    verdicts = Verdict.objects.counting().filter(run__group__among=keys).order_by("decided_at", "pk")
    findings = defaultdict(list)
    for run, *finding in verdicts.values_list("run", *Finding._fields):
        findings[run].append(Finding(*finding))
    return findings


def _runs_of_incorrect_kernels(keys: Collection[str]) -> list[UUID]:
    """A rerun replays neither a claim's protocol nor its software, so its finding holds in each group of the card."""
    workloads = Group.objects.filter(pk__among=keys).values("workload")
    verdicts = Verdict.objects.counting().filter(outcome=Outcome.INCORRECT, run__group__workload__in=workloads)
    found = _kernels_on_cards(Run.objects.filter(pk__in=verdicts.values("run")))
    if not found:
        return []
    sources = verdicts.values("run__implementation__source_digest")
    suspects = _kernels_on_cards(Run.objects.filter(group__among=keys, implementation__source_digest__in=sources))
    incorrect = set(found.values())
    return [run for run, subject in suspects.items() if subject in incorrect]


def _kernels_on_cards(runs: QuerySet[Run]) -> dict[UUID, tuple[str, str, str]]:
    """Each run's kernel, workload and card."""
    rows = runs.values_list("pk", "implementation__text", "group__workload", "group__gpu")
    return {run: (kernel_of(Manifest.stored(text, "").spec), workload, gpu) for run, text, workload, gpu in rows}


def _rerun_outcomes(keys: Collection[str]) -> dict[UUID, Outcome]:
    """Overruling a verdict clears the claim. It does not doubt that the runner measured what it signed."""
    verdicts = Verdict.objects.filter(trusted=True, measurement__group__among=keys)
    return {run: Outcome(outcome) for run, outcome in verdicts.values_list("measurement", "outcome")}


def _disputes(keys: Collection[str]) -> dict[UUID, Disputed]:
    disputes = Dispute.objects.filter(run__group__among=keys).values_list("run", "since", "topics")
    return {run: Disputed(since, topics) for run, since, topics in disputes}


def _sampled_times(rows: Iterable[Any]) -> dict[UUID, float | None]:
    """A rerun's own measurement is left out, since the index computed its figure from its samples."""
    sampled = [row for row in rows if row.samples_digest and row.holds_raw and row.source != RERUNS]
    groups = Group.objects.filter(pk__among={row.group for row in sampled})
    methods = {
        key: (statistic, Manifest.stored(workload, "").spec)
        for key, statistic, workload in groups.values_list("key", "statistic", "workload__text")
    }
    runs_by_file = defaultdict(list)
    for row in sampled:
        runs_by_file[row.samples_digest].append(row)
    times = {}
    for digest, text in Artifact.objects.held().filter(pk__among=runs_by_file).values_list("pk", "text").iterator(20):
        cases = list(read_samples(text).values())
        for row in runs_by_file[digest]:
            times[row.id] = statistic_of_cases(cases, *methods[row.group])
    return times
