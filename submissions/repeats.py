"""Finding a table's rows among the runs that its submitter has published before.

A row's digest cannot be used for that. It also covers the table's date and, in a Triton report, the file's name and the
other cells. So rows are matched by what they measured.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count, QuerySet

from kernelindex_kit.importers.triton_report import moved_to
from kernelindex_kit.policy.comparison import metric_key, primary_measurement
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.policy.sameness import native_source
from kernelindex_kit.policy.sources import LIGER_CSV, MEMBER_PREFIX, NVBENCH, TRITON_REPORT
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.digests import json_digest
from kernelindex_kit.records.kinds.implementation import ImplementationRevision
from kernelindex_kit.records.kinds.run import BenchmarkRun
from kernelindex_kit.records.kinds.workload import WorkloadSpec
from kernelindex_kit.records.manifest import Manifest
from runs.models import Run
from submissions.contents import SubmittedRun
from submissions.models import Submission

_TABLES = (TRITON_REPORT, LIGER_CSV, NVBENCH)
_MOST_REPORTS_COMPARED = 5


class _EarlierRun(NamedTuple):
    id: UUID
    # A digest, from `_figures`.
    figures: str


class _Report(NamedTuple):
    """The digests that all the runs of one published Triton report share."""

    operation: str
    protocol: str


@dataclass
class Overlap:
    """One file beside the runs that it mostly repeats."""

    file: str
    # One of those runs, and how many rows their table had.
    earlier: Run
    earlier_rows: int
    same: list[Bundle] = field(default_factory=list)
    # Each with the run that measured the same, with other figures.
    changed: list[tuple[Bundle, UUID]] = field(default_factory=list)
    added: list[Bundle] = field(default_factory=list)

    @property
    def bundles(self) -> list[Bundle]:
        changed = [bundle for bundle, _old_id in self.changed]
        return self.same + changed + self.added

    @property
    def is_triton_report(self) -> bool:
        return native_source(self.earlier.manifest.spec) == TRITON_REPORT

    def needs_answer(self, named_run_id: UUID | None) -> bool:
        """Whether to ask if the file corrects the earlier runs. Two different benchmarks can have the same numbers.

        There is no need if the only changed row is that of the run which the submitter has named as superseded.
        """
        changed_ids = [old_id for _bundle, old_id in self.changed]
        if changed_ids and changed_ids != [named_run_id]:
            return True
        # The answer also decides which groups a report's added rows join.
        return self.is_triton_report and bool(self.added)

    def in_earlier_groups(self, bundle: Bundle) -> Bundle:
        """A changed or added row, made comparable with the rows that stay."""
        if not self.is_triton_report:
            return bundle
        group = self.earlier.group
        return moved_to(bundle, group.operation.manifest, group.protocol.manifest)


def overlaps_of(submission: Submission, runs: list[SubmittedRun]) -> list[Overlap]:
    """One for each table that is a version of runs that the submitter has published."""
    tables = defaultdict(list)
    for file, bundle in runs:
        if _is_row_of_a_table(bundle):
            tables[file].append(bundle)

    overlaps = []
    for file, bundles in tables.items():
        compared = [_compare(file, bundles, earlier) for earlier in _earlier_tables(submission, bundles)]
        versions = [overlap for overlap in compared if overlap and _is_a_version(overlap, submission)]
        if versions:
            overlaps.append(max(versions, key=lambda overlap: len(overlap.same)))
    return overlaps


def _is_row_of_a_table(bundle: Bundle) -> bool:
    is_whole = bundle.operation and bundle.workload and bundle.implementation
    return bool(is_whole) and native_source(bundle.run.spec) in _TABLES


def _is_a_version(overlap: Overlap, submission: Submission) -> bool:
    """Either it changes the row of the run that it is said to supersede, or half of the smaller table is the same."""
    if named := submission.supersedes:
        for bundle, old_id in overlap.changed:
            assert bundle.operation
            if old_id == named.pk and bundle.operation.digest == named.group.operation_id:
                return True
    smaller_table = min(len(overlap.bundles), overlap.earlier_rows)
    return 2 * len(overlap.same) >= smaller_table


def _earlier_tables(submission: Submission, bundles: list[Bundle]) -> list[QuerySet[Run]]:
    """The sets of published runs that the file may be a version of, the likeliest first."""
    own_runs = Run.objects.current().filter(submitter=submission.user)
    operations = {bundle.operation.digest for bundle in bundles if bundle.operation}
    if native_source(bundles[0].run.spec) != TRITON_REPORT:
        protocols = {bundle.protocol.digest for bundle in bundles}
        return [own_runs.filter(group__operation__in=operations, group__protocol__in=protocols)]

    if named := submission.supersedes:
        reports = [_Report(named.group.operation_id, named.group.protocol_id)]
    else:
        reports = _reports_sharing_figures(own_runs, bundles)
        # A report's operation comes from its file's name, so this puts first a report that had the same name.
        reports.sort(key=lambda report: report.operation not in operations)
    return [own_runs.filter(group__operation=report.operation, group__protocol=report.protocol) for report in reports]


def _reports_sharing_figures(own_runs: QuerySet[Run], bundles: list[Bundle]) -> list[_Report]:
    """A Triton report may have been renamed, so its earlier version is looked for by its figures."""
    measurements = [primary_measurement(bundle.run.spec) for bundle in bundles]
    values = {measurement.value for measurement in measurements if measurement}
    sharing = own_runs.filter(value__in=values).values_list("group__operation", "group__protocol")
    likeliest = sharing.annotate(shared=Count("pk")).order_by("-shared")[:_MOST_REPORTS_COMPARED]
    return [_Report(operation, protocol) for operation, protocol, _shared in likeliest]


def _compare(file: str, bundles: list[Bundle], runs: QuerySet[Run]) -> Overlap | None:
    """None where no row measured what one of `runs` did."""
    earlier = _by_row_key(runs)
    # Rows with one key share one list of earlier runs. A run leaves that list when a row is matched with it.
    rows = [(bundle, earlier.get(_row_key_of(bundle), [])) for bundle in bundles]
    matching_ids = [unmatched[0].id for _bundle, unmatched in rows if unmatched]
    if not matching_ids:
        return None
    overlap = Overlap(file, earlier=Run.objects.whole().get(pk=matching_ids[0]), earlier_rows=len(earlier))

    # Equal figures are matched first, so that a changed row cannot take the run that an unchanged one repeats.
    differing = []
    for bundle, unmatched in rows:
        figures = _figures(bundle.run.spec)
        equal_runs = [run for run in unmatched if run.figures == figures]
        if equal_runs:
            unmatched.remove(equal_runs[0])
            overlap.same.append(bundle)
        else:
            differing.append((bundle, unmatched))

    for bundle, unmatched in differing:
        if unmatched:
            newest = unmatched.pop()
            overlap.changed.append((bundle, newest.id))
        else:
            overlap.added.append(bundle)
    return overlap


def _by_row_key(runs: QuerySet[Run]) -> dict[str, list[_EarlierRun]]:
    """Oldest first."""
    by_key = defaultdict(list)
    stored = runs.order_by("pk").values_list(
        "pk", "group__gpu", "text", "group__workload__text", "implementation__text"
    )
    for pk, gpu, run_text, workload_text, implementation_text in stored.iterator():
        run = _spec_of(run_text)
        key = _row_key(run, _spec_of(workload_text), _spec_of(implementation_text), gpu)
        by_key[key].append(_EarlierRun(pk, _figures(run)))
    return by_key


def _spec_of(manifest_text: str) -> Any:
    return Manifest.stored(manifest_text, "").spec


def _row_key_of(bundle: Bundle) -> str:
    assert bundle.workload and bundle.implementation
    gpu = card_of(bundle.environment.spec["hardware"]).slug
    return _row_key(bundle.run.spec, bundle.workload.spec, bundle.implementation.spec, gpu)


def _row_key(run: BenchmarkRun, workload: WorkloadSpec, implementation: ImplementationRevision, gpu: str) -> str:
    """A digest of what a row measured, which leaves out the figures that it found."""
    source = native_source(run)
    settings: dict[str, Any] = dict(workload)
    protocol = run["protocolDigest"]
    if source == TRITON_REPORT:
        # These two change with the report's name and its other cells.
        settings["operationSpecDigest"] = ""
        protocol = ""
    # A submitted copy of another project's implementation has the submitter's project after its version.
    version = implementation["projectRevision"].get("version", "")
    revision, _, _project = version.partition(f"+{MEMBER_PREFIX}")
    metric = metric_key(primary_measurement(run))
    if source == LIGER_CSV:
        # Liger writes MB for MiB, and a published run may have kept that spelling.
        metric = metric.replace(":mib", ":mb")
    # A time of day comes from the file, and tells one measurement from the next. A bare date was typed.
    observed = "" if run["observedAt"].endswith("T00:00:00Z") else run["observedAt"]
    return json_digest([source, settings, protocol, revision, gpu, metric, observed])


def _figures(run: BenchmarkRun) -> str:
    values = [measurement["value"] for measurement in run.get("measurements", [])]
    return json_digest([run.get("timing"), values])
