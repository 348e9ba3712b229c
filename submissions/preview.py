"""What a submission would publish, and where each run would rank."""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

from kernelindex_kit.importers.columns import Column
from kernelindex_kit.policy import naming
from kernelindex_kit.policy.comparison import primary_measurement
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.hardware import card_of
from kernelindex_kit.records.bundle import Bundle
from kernelindex_kit.records.errors import Problem
from runs.models import Group, Run
from runs.publishing.forecast import Forecast
from submissions.contents import read_contents
from submissions.filing import Filing, file_runs
from submissions.models import Submission
from submissions.repeats import Overlap

MOST_PROBLEMS = 200


class FileProblem(TypedDict):
    file: str
    line: int | None
    path: str
    cause: str


class PreviewedNotice(TypedDict):
    kind: str
    label: str
    detail: str


class SupersededRun(TypedDict):
    url: str
    figure: str


class PreviewedColumn(TypedDict):
    file: str
    title: str
    # x, name, result, ignore or unclear.
    role: str
    unit: str
    reading: str


class PreviewedOverlap(TypedDict):
    """A file that mostly repeats runs of its submitter, and how many of its rows compare with them in each way."""

    file: str
    operation: str
    url: str
    same: int
    changed: int
    added: int


class PreviewedRun(TypedDict):
    digest: str
    operation: str
    workload: str
    implementation: str
    gpu: str
    figure: str
    artifacts: list[str]
    # Empty where the run would open a comparison group.
    groupUrl: str
    # For a run that awaits verification, these say where it would rank after that.
    rank: int | None
    size: int
    unranked: str
    standing: NotRequired[list[PreviewedNotice]]
    supersedes: NotRequired[SupersededRun | None]


class Preview(TypedDict):
    """It is stored, and one that was stored by an earlier version lacks the keys that are not required."""

    project: str
    runs: list[PreviewedRun]
    existing: int
    copied: int
    skipped: dict[str, int]
    problems: list[FileProblem]
    missing: list[str]
    remarks: NotRequired[list[str]]
    columns: NotRequired[list[PreviewedColumn]]
    overlaps: NotRequired[list[PreviewedOverlap]]


def preview_of(submission: Submission, files: Mapping[str, bytes]) -> Preview:
    contents = read_contents(submission, files)
    filing = file_runs(submission, contents)
    missing = set(contents.missing)
    if filing.asks_about_overlaps:
        missing.add("repeats")
    return {
        "project": filing.project.name,
        "runs": [] if filing.problems else _runs(filing),
        "existing": filing.existing,
        "copied": filing.copied,
        "skipped": {_storable(reason): count for reason, count in contents.skipped.items()},
        "problems": [_problem(file, problem) for file, problem in filing.problems[:MOST_PROBLEMS]],
        "missing": sorted(missing),
        "remarks": sorted(_storable(remark) for remark in contents.remarks),
        "columns": [_column(file, column) for file, column in contents.columns],
        "overlaps": [_overlap(overlap) for overlap in filing.overlaps],
    }


def _storable(text: str) -> str:
    """For text that quotes a file: PostgreSQL refuses NUL and lone surrogates."""
    return text[:1000].replace("\0", "\ufffd").encode(errors="replace").decode()


def _problem(file: str, problem: Problem) -> FileProblem:
    return {
        "file": _storable(file),
        "line": problem.line,
        "path": _storable(problem.path),
        "cause": _storable(problem.cause),
    }


def _column(file: str, column: Column) -> PreviewedColumn:
    return {
        "file": _storable(file),
        "title": _storable(column.title),
        "role": column.role.value,
        "unit": column.unit,
        "reading": _storable(column.reading),
    }


def _overlap(overlap: Overlap) -> PreviewedOverlap:
    group = overlap.earlier.group
    return {
        "file": _storable(overlap.file),
        "operation": group.operation.title,
        "url": group.get_absolute_url(),
        "same": len(overlap.same),
        "changed": len(overlap.changed),
        "added": len(overlap.added),
    }


def _runs(filing: Filing) -> list[PreviewedRun]:
    groups = Group.objects.select_related("operation").in_bulk({expected.group for expected in filing.forecasts})
    old_runs = Run.objects.select_related("group").in_bulk(filing.superseded.values())
    superseded = {digest: old_runs[old_id] for digest, old_id in filing.superseded.items()}
    return [
        _run(bundle, expected, groups.get(expected.group), superseded.get(bundle.run.digest))
        for (_file, bundle), expected in zip(filing.new, filing.forecasts, strict=True)
    ]


def _run(bundle: Bundle, expected: Forecast, group: Group | None, superseded: Run | None) -> PreviewedRun:
    assert bundle.operation and bundle.workload and bundle.implementation
    primary = primary_measurement(bundle.run.spec)
    why_unranked = [notice.label for notice in expected.notices if notice.unranks]
    if expected.source_native:
        why_unranked.append("Awaits verification")
    return {
        "digest": bundle.run.digest,
        "operation": naming.operation_title(bundle.operation.title),
        "workload": naming.workload_summary(bundle.workload.spec, bundle.operation.spec, bundle.workload.title),
        "implementation": naming.implementation_title(bundle.implementation.title, [bundle.operation.title]),
        "gpu": card_of(bundle.environment.spec["hardware"]).name,
        "figure": figure(primary.value, primary.unit) if primary else figure(None),
        "artifacts": [file.file_name for file in bundle.artifacts],
        "groupUrl": group.get_absolute_url() if group else "",
        "rank": expected.rank,
        "size": expected.size if expected.rank else 0,
        "unranked": why_unranked[0] if why_unranked else "",
        "standing": [
            {"kind": notice.kind.value, "label": notice.label, "detail": notice.detail} for notice in expected.notices
        ],
        "supersedes": {"url": superseded.get_absolute_url(), "figure": superseded.figure} if superseded else None,
    }
