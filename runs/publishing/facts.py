"""Reading all that the standings of some comparison groups rest on, in a fixed number of queries."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from kernelindex_kit.importers.measurement import read_samples
from kernelindex_kit.policy.assessment import Disputed, RunFacts
from kernelindex_kit.policy.evidence import CONCLUSIVE, Doubt, Finding, Outcome
from kernelindex_kit.policy.ranking import kernel_of
from kernelindex_kit.policy.sources import RERUNS
from kernelindex_kit.policy.statistics import statistic_of_cases
from kernelindex_kit.records.manifest import Manifest
from runs.models import Artifact, Dispute, Group, Implementation, Run, Verdict

# A named tuple of `_COLUMNS`, and of any others that the caller asks for.
RunRow = Any

_COLUMNS = (
    "id",
    "group",
    "source",
    "implementation",
    "implementation__source_digest",
    "status",
    "observed_at",
    "published_at",
    "value",
    "low",
    "high",
    "samples_digest",
    "caveat",
    "retracted_at",
    "retraction_reason",
    "superseded_by",
    "holds_code",
    "holds_raw",
)
# Files of samples can be large.
_FILES_AT_ONCE = 20


class StoredRun(NamedTuple):
    facts: RunFacts
    row: RunRow


def facts_of_runs(group_keys: Collection[str], *more_columns: str) -> defaultdict[str, list[StoredRun]]:
    """The runs of each group. `more_columns` are read in the same query, and are attributes of each `row`."""
    runs = Run.objects.filter(group__among=group_keys).annotate(
        holds_code=_is_held("implementation__source_digest"),
        holds_raw=_is_held("samples_digest") | _is_held("logs_digest"),
    )
    rows: list[RunRow] = list(runs.values_list(*_COLUMNS, *more_columns, named=True))

    # Few runs have any of these, so each is read for all the groups at once.
    kernels = kernels_of(_implementations_sharing_code(rows))
    successors = _successors_in_force(rows)
    findings, overruled = _findings(group_keys)
    incorrect = _runs_of_incorrect_kernels(group_keys)
    rerun_doubts = _rerun_doubts(group_keys)
    disputes = _disputes(group_keys)
    sampled_times = _sampled_times(rows)

    by_group = defaultdict(list)
    for row in rows:
        facts = RunFacts(
            id=row.id,
            source=row.source,
            implementation=row.implementation,
            status=row.status,
            observed_at=row.observed_at,
            published_at=row.published_at,
            value=row.value,
            low=row.low,
            high=row.high,
            caveat=row.caveat,
            retracted_at=row.retracted_at,
            retraction_reason=row.retraction_reason,
            holds_source=row.holds_code,
            holds_raw=row.holds_raw,
            kernel=kernels.get(row.implementation, row.implementation),
            successor=successors.get(row.id),
            findings=findings.get(row.id, ()),
            incorrect=row.id in incorrect,
            overruled=row.id in overruled,
            rerun_doubt=rerun_doubts.get(row.id),
            dispute=disputes.get(row.id),
            sampled_ns=sampled_times.get(row.id),
        )
        by_group[row.group].append(StoredRun(facts, row))
    return by_group


def kernels_of(implementations: QuerySet[Implementation]) -> dict[str, str]:
    """By digest, the kernel that each is: the same for the same code, called in the same way."""
    stored = implementations.values_list("digest", "text")
    return {digest: kernel_of(Manifest.stored(text, digest).spec) for digest, text in stored}


def _is_held(digest_column: str) -> Exists:
    return Exists(Artifact.objects.held().filter(pk=OuterRef(digest_column)))


def _implementations_sharing_code(rows: Iterable[RunRow]) -> QuerySet[Implementation]:
    """Only these can be the same kernel as another in their group, so the others' manifests are not read."""
    by_group_and_code = defaultdict(set)
    for row in rows:
        if row.implementation__source_digest:
            by_group_and_code[row.group, row.implementation__source_digest].add(row.implementation)
    sharing = set()
    for digests in by_group_and_code.values():
        if len(digests) > 1:
            sharing |= digests
    return Implementation.objects.filter(pk__among=sharing)


def _successors_in_force(rows: Iterable[RunRow]) -> dict[UUID, UUID]:
    named = {row.id: row.superseded_by for row in rows if row.superseded_by}
    successors = Run.objects.filter(pk__among=set(named.values()))
    unretracted = set(successors.filter(retracted_at=None).values_list("pk", flat=True))
    return {run: successor for run, successor in named.items() if successor in unretracted}


def _findings(group_keys: Collection[str]) -> tuple[dict[UUID, list[Finding]], set[UUID]]:
    """The verdicts that count on each run, and the runs on which a moderator has overruled a conclusive one."""
    verdicts = Verdict.objects.filter(trusted=True, run__group__among=group_keys).order_by("decided_at", "pk")
    findings = defaultdict(list)
    overruled = set()
    for run, is_overruled, *fields in verdicts.values_list("run", "overruled", *Finding._fields):
        finding = Finding(*fields)
        if not is_overruled:
            findings[run].append(finding)
        elif finding.outcome in CONCLUSIVE:
            overruled.add(run)
    return findings, overruled


def _runs_of_incorrect_kernels(group_keys: Collection[str]) -> set[UUID]:
    """A wrong output owes nothing to how a claim was timed, so the finding holds in each group of the card."""
    workloads = Group.objects.filter(pk__among=group_keys).values("workload")
    verdicts = Verdict.objects.counting().filter(outcome=Outcome.INCORRECT, run__group__workload__in=workloads)
    judged_runs = Run.objects.filter(pk__in=verdicts.values("run"))
    incorrect = set(_kernels_on_cards(judged_runs).values())
    if not incorrect:
        return set()
    code_digests = verdicts.values("run__implementation__source_digest")
    suspects = Run.objects.filter(group__among=group_keys, implementation__source_digest__in=code_digests)
    return {run for run, measured in _kernels_on_cards(suspects).items() if measured in incorrect}


def _kernels_on_cards(runs: QuerySet[Run]) -> dict[UUID, tuple[str, str, str]]:
    """Each run's kernel, workload and card."""
    rows = runs.values_list("pk", "implementation__text", "group__workload", "group__gpu")
    return {run: (kernel_of(Manifest.stored(text, "").spec), workload, gpu) for run, text, workload, gpu in rows}


def _rerun_doubts(group_keys: Collection[str]) -> dict[UUID, Doubt]:
    """Overruling a verdict clears the claim. It does not doubt that the runner measured what it signed."""
    verdicts = Verdict.objects.filter(trusted=True, measurement__group__among=group_keys)
    return {run: Doubt(doubt) for run, doubt in verdicts.values_list("measurement", "doubt")}


def _disputes(group_keys: Collection[str]) -> dict[UUID, Disputed]:
    disputes = Dispute.objects.filter(run__group__among=group_keys).values_list("run", "since", "topics")
    return {run: Disputed(since=since, topics=topics) for run, since, topics in disputes}


def _sampled_times(rows: Iterable[RunRow]) -> dict[UUID, float | None]:
    """Each run's statistic, computed from the raw samples that it came with.

    A rerun's own measurement is left out, since the index computed its figure from its samples.
    """
    sampled = [row for row in rows if row.samples_digest and row.holds_raw and row.source != RERUNS]
    statistics, workloads = {}, {}
    groups = Group.objects.filter(pk__among={row.group for row in sampled})
    for key, statistic, workload_text in groups.values_list("key", "statistic", "workload__text"):
        statistics[key] = statistic
        workloads[key] = Manifest.stored(workload_text, "").spec

    rows_by_file = defaultdict(list)
    for row in sampled:
        rows_by_file[row.samples_digest].append(row)
    files = Artifact.objects.held().filter(pk__among=rows_by_file).values_list("pk", "text")
    times = {}
    for digest, text in files.iterator(_FILES_AT_ONCE):
        cases = list(read_samples(text).values())
        for row in rows_by_file[digest]:
            times[row.id] = statistic_of_cases(cases, statistics[row.group], workloads[row.group])
    return times
