"""Writing one batch of records in a fixed number of queries."""

from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import User
from backplane.bulk import batches, insert
from kernelindex_kit.policy.comparison import comparison_key
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.policy.sources import known_source
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.bundle import Bundle, source_digest
from kernelindex_kit.records.entries import (
    AliasEntry,
    ImplementationEntry,
    Kind,
    LicenseEntry,
    OperationEntry,
    ProjectEntry,
    Record,
    SourceEntry,
    TakedownEntry,
    WorkloadEntry,
    records_of,
)
from runs.models import (
    Attachment,
    Environment,
    Gpu,
    Group,
    Protocol,
    Run,
    RunAlias,
    Workload,
)
from runs.publishing import entries, rows
from runs.publishing.admission import Arrival, arrivals_of, check_new_runs, held_runs, source_of
from runs.publishing.corrections import announce_retraction
from runs.publishing.standings import groups_resting_on
from runs.publishing.supersessions import link_imported
from runs.search.index import read_runs_again

_NAMED_ROLES = ("source", "reference", "raw_samples", "logs", "workloads")


@dataclass
class Published:
    """Counts of runs, and what has to be derived again at the end."""

    added: int = 0
    existing: int = 0
    groups: set[str] = field(default_factory=set)
    operations: set[str] = field(default_factory=set)
    supersessions: list[tuple[UUID | str, UUID]] = field(default_factory=list)

    def link_supersessions(self) -> None:
        for pairs in batches(self.supersessions, 1000):
            ids = held_runs({str(given) for pair in pairs for given in pair})
            named = [(str(old), str(new)) for old, new in pairs]
            self.groups |= link_imported((ids[old], ids[new]) for old, new in named if old in ids and new in ids)


class Batch:
    def __init__(self, records: list[Record], published: Published, *, source: str, submitter: User | None) -> None:
        self.records = records
        self.published = published
        self.source = source
        self.submitter = submitter
        self.now = timezone.now()

    def write(self) -> None:
        arrivals = arrivals_of(self.records, held_runs, source=self.source)
        new = [(arrival.bundle, arrival.id) for arrival in arrivals if arrival.is_new]
        held = [(arrival.bundle, arrival.id) for arrival in arrivals if not arrival.is_new]
        new_bundles = [bundle for bundle, _ in new]
        self._write_entries(new_bundles)
        self._write_files(new_bundles, [bundle for bundle, _ in held])
        check_new_runs(new_bundles, entries.absent)
        self._write_runs(new)
        insert(RunAlias, ({"key": key, "run_id": arrival.id} for arrival in arrivals for key in arrival.new_aliases))
        self._carry_over(held)
        for arrival in arrivals:
            self._note_supersessions(arrival)
        self.published.added += len(new)
        self.published.existing += len(held)

    def _note_supersessions(self, arrival: Arrival) -> None:
        history = arrival.bundle.history
        if arrival.is_new and arrival.replaces:
            self.published.supersessions.append((arrival.replaces, arrival.id))
        if history.supersedes:
            self.published.supersessions.append((history.supersedes, arrival.id))
        if history.superseded_by:
            self.published.supersessions.append((arrival.id, history.superseded_by))

    def _of(self, kind: type[Kind]) -> list[Kind]:
        return records_of(kind, self.records)

    def _source_of(self, bundle: Bundle) -> str:
        return self.source or source_of(bundle)

    def _is_imported(self, bundle: Bundle) -> bool:
        return known_source(self._source_of(bundle)).imported

    def _write_entries(self, new: list[Bundle]) -> None:
        named_sources = [SourceEntry(slug) for slug in set(map(self._source_of, new))]
        entries.write_sources(self._of(SourceEntry) + named_sources)
        entries.write_projects(self._of(ProjectEntry))
        operations = self._of(OperationEntry) + [OperationEntry(b.operation) for b in new if b.operation]
        workloads = self._of(WorkloadEntry) + [WorkloadEntry(b.workload, b.line) for b in new if b.workload]
        self.published.operations |= entries.write_operations(operations)
        self.published.operations |= entries.write_aliases(self._of(AliasEntry))
        self.published.operations |= entries.write_workloads(workloads)
        implementations: list[entries.Filed] = [(entry, None) for entry in self._of(ImplementationEntry)]
        of_sources = implementations.copy()
        for bundle in new:
            if bundle.implementation:
                project = rows.project_of(bundle, bundle.implementation)
                implementations.append((ImplementationEntry(bundle.implementation, project.slug), project))
                if self._is_imported(bundle):
                    of_sources.append(implementations[-1])
        changed = entries.reclaim_implementations(of_sources)
        entries.write_implementations(implementations)
        changed |= entries.write_licenses(self._of(LicenseEntry))
        self._derive_again(Run.objects.filter(implementation__among=changed))
        entries.write_manifests(Protocol, (bundle.protocol for bundle in new))
        entries.write_manifests(Environment, (bundle.environment for bundle in new))

    def _derive_again(self, runs: QuerySet[Run]) -> None:
        """For held runs whose implementation has changed its project or licence."""
        places = set(runs.values_list("group", "group__operation"))
        operations = {operation for _, operation in places}
        read_runs_again(operations)
        self.published.operations |= operations
        self.published.groups |= {group for group, _ in places}

    def _write_files(self, new: list[Bundle], held: list[Bundle]) -> None:
        """A run that is held already can still gain the files that its manifests name, and with them a level."""
        entries.write_takedowns(self._of(TakedownEntry))
        files = self._of(File) + [file for bundle in new for file in bundle.artifacts]
        files += [file for bundle in held for file in bundle.artifacts if file.role in _NAMED_ROLES]
        self.published.groups |= groups_resting_on(entries.write_files(files))

    def _write_runs(self, new: list[tuple[Bundle, UUID]]) -> None:
        specs = [bundle.run.spec for bundle, _ in new]
        named_workloads = Workload.objects.filter(pk__among={spec["workloadDigest"] for spec in specs})
        workloads = {row[0]: row[1:] for row in named_workloads.values_list("digest", "operation", "correctness_key")}
        runs, attachments = [], []
        groups: dict[str, rows.Row] = {}
        for bundle, run_id in new:
            spec, history = bundle.run.spec, bundle.history
            operation, correctness = workloads[spec["workloadDigest"]]
            key = comparison_key(spec, operation_digest=operation, correctness=correctness)
            if key not in groups:
                card = card_of(bundle.environment.spec["hardware"])
                groups[key] = rows.group_row(spec, operation) | {"key": key, "gpu_id": card.slug, "card": card}
            row = rows.run_row(bundle.run)
            runs.append(
                row
                | {
                    "id": run_id,
                    "group_id": key,
                    "source_id": self._source_of(bundle),
                    "submitter_id": self.submitter and self.submitter.pk,
                    "published_at": history.published_at or self.now,
                    "caveat": history.caveat,
                    "retracted_at": history.retracted_at,
                    "retraction_reason": history.retraction_reason,
                    "reinstated": history.reinstated,
                }
            )
            named = {row["samples_digest"], row["logs_digest"]}
            extra = [f for f in bundle.artifacts if f.role not in ("source", "reference") and f.digest not in named]
            roles = dict.fromkeys([*history.attachments, *((file.role, file.digest) for file in extra)])
            attachments += [{"run_id": run_id, "artifact_id": digest, "role": role} for role, digest in roles]
        cards = entries.unheld(Gpu, (group["card"] for group in groups.values()), lambda card: card.slug)
        insert(Gpu, map(rows.card_row, cards))
        insert(Group, entries.unheld(Group, groups.values(), lambda group: group["key"]))
        insert(Run, runs)
        insert(Attachment, attachments)
        self.published.groups.update(groups)
        self.published.operations.update(group["operation_id"] for group in groups.values())

    def _carry_over(self, held: list[tuple[Bundle, UUID]]) -> None:
        """Take a source's later retractions and caveats. An import never lifts either."""
        news = {run_id: b for b, run_id in held if b.history.retracted_at or b.history.caveat}
        for run in Run.objects.filter(pk__among=news).select_related("implementation"):
            history = news[run.pk].history
            if self._speaks_for(news[run.pk], run):
                run.caveat = run.caveat or history.caveat
            newly_retracted = history.retracted_at and not run.retracted_at and not run.reinstated
            if newly_retracted:
                run.retracted_at, run.retraction_reason = history.retracted_at, history.retraction_reason
            run.save(update_fields=["caveat", "retracted_at", "retraction_reason"])
            if newly_retracted:
                announce_retraction(run)
            self.published.groups.add(run.group_id)

    def _speaks_for(self, bundle: Bundle, run: Run) -> bool:
        """What a fork has changed in its own copy of a problem says nothing of the run that it repeats."""
        if bundle.run.digest == run.digest or not bundle.implementation:
            return True
        same_code = source_digest(bundle.implementation.spec) == run.implementation.source_digest
        return same_code and self._source_of(bundle) == run.source_id
