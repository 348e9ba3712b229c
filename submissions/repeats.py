"""Finding a table's rows among the runs that its submitter has published before.

A table's digests depend on things that say nothing of a row: its date and, for Triton, its name and its other cells.
So rows are matched by what they measured.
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
from submissions.contents import Given
from submissions.models import Submission

_TABLES = (TRITON_REPORT, LIGER_CSV, NVBENCH)
_MOST_REPORTS_COMPARED = 5


class _Earlier(NamedTuple):
    id: UUID
    figures: str


@dataclass
class Overlap:
    """One file beside the runs that it mostly repeats."""

    file: str
    # One of those runs, and how many rows they make.
    earlier: Run
    earlier_rows: int
    same: list[Bundle] = field(default_factory=list)
    # Each with the run that measured the same, with other figures.
    changed: list[tuple[Bundle, UUID]] = field(default_factory=list)
    added: list[Bundle] = field(default_factory=list)

    @property
    def bundles(self) -> list[Bundle]:
        return [*self.same, *(bundle for bundle, _ in self.changed), *self.added]

    @property
    def is_report(self) -> bool:
        return native_source(self.earlier.manifest.spec) == TRITON_REPORT

    def needs_answer(self, supersedes: UUID | None) -> bool:
        """Whether the outcome depends on its being a correction. Two benchmarks can have the same numbers."""
        if [old for _, old in self.changed] not in ([], [supersedes]):
            return True
        return self.is_report and bool(self.added)

    def joined(self, bundle: Bundle) -> Bundle:
        """A changed or added row, in the groups of the rows that stay."""
        group = self.earlier.group
        return moved_to(bundle, group.operation.manifest, group.protocol.manifest) if self.is_report else bundle


def overlaps_of(submission: Submission, given: list[Given]) -> list[Overlap]:
    files = defaultdict(list)
    for file, bundle in given:
        if native_source(bundle.run.spec) in _TABLES and bundle.operation and bundle.workload and bundle.implementation:
            files[file].append(bundle)
    overlaps = []
    for file, bundles in files.items():
        compared = [_compare(file, bundles, runs) for runs in _candidates(submission, bundles)]
        found = [overlap for overlap in compared if overlap and _is_a_version(overlap, submission)]
        if found:
            overlaps.append(max(found, key=lambda overlap: len(overlap.same)))
    return overlaps


def _is_a_version(overlap: Overlap, submission: Submission) -> bool:
    """At least half of its rows are the same, or its submitter says so and it has the same name."""
    named = submission.supersedes
    for bundle, old in overlap.changed:
        assert bundle.operation
        if named and old == named.pk and bundle.operation.digest == named.group.operation_id:
            return True
    return 2 * len(overlap.same) >= min(len(overlap.bundles), overlap.earlier_rows)


def _candidates(submission: Submission, bundles: list[Bundle]) -> list[QuerySet[Run]]:
    """The sets of runs that the file may be a version of. Those of its own name come first."""
    own = Run.objects.current().filter(submitter=submission.user)
    operations = {bundle.operation.digest for bundle in bundles if bundle.operation}
    if native_source(bundles[0].run.spec) != TRITON_REPORT:
        protocols = {bundle.protocol.digest for bundle in bundles}
        return [own.filter(group__operation__in=operations, group__protocol__in=protocols)]
    values = {primary.value for bundle in bundles if (primary := primary_measurement(bundle.run.spec))}
    sharing = own.filter(value__in=values).values_list("group__operation", "group__protocol")
    likeliest = sharing.annotate(shared=Count("pk")).order_by("-shared")[:_MOST_REPORTS_COMPARED]
    reports = [(operation, protocol) for operation, protocol, _ in likeliest]
    reports.sort(key=lambda report: report[0] not in operations)
    if named := submission.supersedes:
        reports = [(named.group.operation_id, named.group.protocol_id)]
    return [own.filter(group__operation=operation, group__protocol=protocol) for operation, protocol in reports]


def _compare(file: str, bundles: list[Bundle], runs: QuerySet[Run]) -> Overlap | None:
    """None where no row measured what one of `runs` did."""
    earlier = _by_row_key(runs)
    rows = [(bundle, earlier.get(_row_key_of(bundle), [])) for bundle in bundles]
    known = next((olds[0].id for _, olds in rows if olds), None)
    if not known:
        return None
    overlap = Overlap(file, Run.objects.whole().get(pk=known), len(earlier))
    differing = []
    for bundle, olds in rows:
        figures = _figures(bundle.run.spec)
        if same := next((old for old in olds if old.figures == figures), None):
            olds.remove(same)
            overlap.same.append(bundle)
        else:
            differing.append((bundle, olds))
    for bundle, olds in differing:
        if olds:
            overlap.changed.append((bundle, olds.pop().id))
        else:
            overlap.added.append(bundle)
    return overlap


def _by_row_key(runs: QuerySet[Run]) -> dict[str, list[_Earlier]]:
    """Oldest first."""
    by_key = defaultdict(list)
    stored = runs.order_by("pk").values_list(
        "pk", "group__gpu", "text", "group__workload__text", "implementation__text"
    )
    for pk, gpu, *texts in stored.iterator():
        run, workload, implementation = (Manifest.stored(text, "").spec for text in texts)
        by_key[_row_key(run, workload, implementation, gpu)].append(_Earlier(pk, _figures(run)))
    return by_key


def _row_key_of(bundle: Bundle) -> str:
    assert bundle.workload and bundle.implementation
    gpu = card_of(bundle.environment.spec["hardware"]).slug
    return _row_key(bundle.run.spec, bundle.workload.spec, bundle.implementation.spec, gpu)


def _row_key(run: BenchmarkRun, workload: WorkloadSpec, implementation: ImplementationRevision, gpu: str) -> str:
    """All that tells a row from the others but its figures."""
    source = native_source(run)
    settings: dict[str, Any] = dict(workload)
    protocol = run["protocolDigest"]
    if source == TRITON_REPORT:
        settings["operationSpecDigest"] = protocol = ""
    revision = implementation["projectRevision"].get("version", "").partition(f"+{MEMBER_PREFIX}")[0]
    metric = metric_key(primary_measurement(run))
    if source == LIGER_CSV:
        # Its memory may be held under the unit that the file writes.
        metric = metric.replace(":mib", ":mb")
    # A time of day comes from the file, and tells one measurement from the next. A bare date was typed.
    observed = "" if run["observedAt"].endswith("T00:00:00Z") else run["observedAt"]
    return json_digest([source, settings, protocol, revision, gpu, metric, observed])


def _figures(run: BenchmarkRun) -> str:
    return json_digest([run.get("timing"), [measured["value"] for measured in run.get("measurements", [])]])
