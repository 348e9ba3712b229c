"""Writing one batch of records, in a number of queries that does not grow with the batch."""

from accounts.models import User
from backplane.bulk import insert
from kernelindex_kit.policy.sources import known_source
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.entries import (
    AliasEntry,
    AttachedEntry,
    ImplementationEntry,
    LicenseEntry,
    ProjectEntry,
    Record,
    SourceEntry,
    TakedownEntry,
    records_of,
)
from runs.models import Environment, Protocol, Run, RunAlias
from runs.publishing import entries, implementations, rows
from runs.publishing.admission import IncomingRun, check_new_runs, held_runs, identify_runs
from runs.publishing.attached_files import write_attached_files
from runs.publishing.implementations import IncomingImplementation
from runs.publishing.later_corrections import update_held_runs
from runs.publishing.new_runs import insert_runs
from runs.publishing.published import Published
from runs.publishing.standings import groups_resting_on, groups_using
from runs.search.index import read_runs_again

# The files that a manifest names by digest. Any other is an attachment.
_NAMED_ROLES = ("source", "reference", "raw_samples", "logs", "workloads", "inputs")
_WORKLOAD_ROLES = ("workloads", "inputs")


class Batch:
    def __init__(self, records: list[Record], published: Published, *, source: str, submitter: User | None) -> None:
        """What the batch does is added to `published`. `source`, if any, replaces the source that each run names."""
        self.records = records
        self.published = published
        self.source = source
        self.submitter = submitter

    def write(self) -> None:
        incoming = identify_runs(self.records, held_runs, source=self.source)
        new = [run for run in incoming if run.is_new]
        held = [run for run in incoming if not run.is_new]

        # First all that a run can refer to, each kind after those that it refers to itself.
        self._write_sources_and_projects(new)
        self._write_operations_and_workloads(new)
        self._write_implementations(new)
        self._write_protocols_and_environments(new)
        self._write_files(new, held)
        self.published.groups |= write_attached_files(records_of(AttachedEntry, self.records))

        check_new_runs([run.bundle for run in new], entries.absent)
        self._write_new_runs(new)
        self._write_run_aliases(incoming)
        self.published.groups |= update_held_runs(held)

        for run in incoming:
            self.published.supersessions += run.supersessions
        self.published.added += len(new)
        self.published.existing += len(held)

    def _write_sources_and_projects(self, new: list[IncomingRun]) -> None:
        described = records_of(SourceEntry, self.records)
        only_named = [SourceEntry(slug) for slug in {run.source for run in new}]
        entries.write_sources(described + only_named)
        entries.write_projects(records_of(ProjectEntry, self.records))

    def _write_operations_and_workloads(self, new: list[IncomingRun]) -> None:
        bundles = [run.bundle for run in new]
        self.published.operations |= entries.write_operations(entries.operations_in(self.records, bundles))
        self.published.operations |= entries.write_aliases(records_of(AliasEntry, self.records))
        self.published.operations |= entries.write_workloads(entries.workloads_in(self.records, bundles))

    def _write_implementations(self, new: list[IncomingRun]) -> None:
        # Only an export lists implementations apart from their runs.
        incoming = [IncomingImplementation(entry) for entry in records_of(ImplementationEntry, self.records)]
        imported = incoming.copy()
        for run in new:
            manifest = run.bundle.implementation
            if not manifest:
                continue
            project = rows.project_of(run.bundle, manifest)
            implementation = IncomingImplementation(ImplementationEntry(manifest, project.slug), project)
            incoming.append(implementation)
            if known_source(run.source).imported:
                imported.append(implementation)

        reclaimed = implementations.reclaim_from_members(imported)
        implementations.write_implementations(incoming)
        licensed = implementations.write_licenses(records_of(LicenseEntry, self.records))
        self._derive_runs_again(reclaimed | licensed)

    def _derive_runs_again(self, implementation_digests: set[str]) -> None:
        """For the held runs of implementations that have changed their project or licence."""
        runs = Run.objects.filter(implementation__among=implementation_digests)
        operation_by_group = dict(runs.values_list("group", "group__operation"))
        operations = set(operation_by_group.values())
        read_runs_again(operations)
        self.published.operations |= operations
        self.published.groups.update(operation_by_group)

    def _write_protocols_and_environments(self, new: list[IncomingRun]) -> None:
        entries.write_manifests(Protocol, [run.bundle.protocol for run in new])
        entries.write_manifests(Environment, [run.bundle.environment for run in new])

    def _write_files(self, new: list[IncomingRun], held: list[IncomingRun]) -> None:
        entries.write_takedowns(records_of(TakedownEntry, self.records))
        files = records_of(File, self.records)
        for run in new:
            files += run.bundle.artifacts
        # A run that is held already can still gain the files that its manifests name, and with them a level.
        for run in held:
            files += [file for file in run.bundle.artifacts if file.role in _NAMED_ROLES]
        added_digests = entries.write_files(files)
        # Anyone can send a bundle, so what it says of a file's origin and licence is not taken.
        entries.write_provenances(records_of(File, self.records))
        self.published.groups |= groups_resting_on(added_digests)
        late_files = records_of(File, self.records) + [file for run in held for file in run.bundle.artifacts]
        for digest in {file.digest for file in late_files if file.role in _WORKLOAD_ROLES} & set(added_digests):
            self.published.groups |= groups_using(digest)

    def _write_new_runs(self, new: list[IncomingRun]) -> None:
        operation_by_group = insert_runs(new, submitter=self.submitter)
        self.published.groups.update(operation_by_group)
        self.published.operations.update(operation_by_group.values())

    def _write_run_aliases(self, incoming: list[IncomingRun]) -> None:
        aliases: list[rows.Row] = []
        for run in incoming:
            aliases += [{"key": key, "run_id": run.id} for key in run.new_aliases]
        insert(RunAlias, aliases)
