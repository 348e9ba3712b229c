"""Filing submitted runs under their submitter's own name, so that they neither borrow another's nor change a record."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from uuid import UUID

from accounts.models import User
from kernelindex_kit.policy import sources
from kernelindex_kit.policy.notices import NoticeKind
from kernelindex_kit.policy.sameness import native_source
from kernelindex_kit.records.bundle import Bundle, History
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.entries import ImplementationEntry, OperationEntry, ProjectEntry, Record
from kernelindex_kit.records.errors import Problem
from kernelindex_kit.records.manifest import IMPLEMENTATION, RUN, Manifest, ManifestRole, Spec
from runs.models import Implementation, Operation, Run, Workload
from runs.publishing.admission import held_runs, problems_of
from runs.publishing.entries import missing_operation
from runs.publishing.forecast import Forecast, forecast
from runs.publishing.supersessions import why_not_successor
from submissions.contents import Contents, Given
from submissions.models import Repeats, Submission
from submissions.repeats import Overlap, overlaps_of

# The sources that a submitted run may name. None of them is somebody else's results.
_FORMAT_SOURCES = {slug for slug, source in sources.KNOWN_SOURCES.items() if source.open_to_submissions}
_OPEN_SOURCES = {"", sources.COMMUNITY, *_FORMAT_SOURCES}


def project_of(user: User) -> ProjectEntry:
    """A slug is permanent and travels in exports, so it holds no personal data and differs from index to index."""
    mark = text_digest(f"{user.pk} {user.date_joined.timestamp()}")[7:19]
    return ProjectEntry(sources.MEMBER_PREFIX + mark, f"{user.username[:150]} (community)")


@dataclass
class Filing:
    project: ProjectEntry
    problems: list[tuple[str, Problem]]
    # Each is whole, with the index's own manifests wherever it holds them.
    new: list[Given] = field(default_factory=list)
    existing: int = 0
    # How many of the runs named another project's implementation, and now name a copy of it.
    copied: int = 0
    overlaps: list[Overlap] = field(default_factory=list)
    # Whether its submitter has yet to say what the overlaps are.
    asks_about_overlaps: bool = False
    # By the digest of a new run, the id of the run that it supersedes.
    superseded: dict[str, UUID] = field(default_factory=dict)
    # One for each new run, unless there are problems.
    forecasts: list[Forecast] = field(default_factory=list)

    def records(self) -> Iterator[Record]:
        """Suffixes leave a plain slug to the source that may bring it later."""
        yield self.project
        for _, bundle in self.new:
            assert bundle.operation and bundle.implementation
            yield OperationEntry(bundle.operation, _slug(bundle.operation, bundle.operation.digest[7:19]))
            slug = _slug(bundle.implementation, self.project.slug[-12:])
            yield ImplementationEntry(bundle.implementation, self.project.slug, slug)
            yield replace(bundle, implementation=None, project=None)


def file_runs(submission: Submission, contents: Contents) -> Filing:
    """It only reads, so a preview takes no lock."""
    assert submission.user
    filing = Filing(project_of(submission.user), list(contents.problems))
    filing.overlaps = overlaps_of(submission, contents.given)
    _file_unheld(filing, _without_repeats(submission, contents.given, filing))
    named = submission.supersedes
    if named and not filing.problems and (cause := _supersede_the_named_run(named, submission, filing)):
        filing.problems.append(("", Problem(cause)))
    if not filing.problems:
        filing.forecasts = forecast([bundle for _, bundle in filing.new], superseding=set(filing.superseded.values()))
        filing.problems += _contradictions(filing)
    return filing


class _Row(NamedTuple):
    file: str
    bundle: Bundle
    supersedes: UUID | None = None


def _without_repeats(submission: Submission, given: list[Given], filing: Filing) -> list[_Row]:
    overlaps = [] if submission.repeats == Repeats.SEPARATE else filing.overlaps
    compared = {id(bundle) for overlap in overlaps for bundle in overlap.bundles}
    rows = [_Row(file, bundle) for file, bundle in given if id(bundle) not in compared]
    for overlap in overlaps:
        if not submission.repeats and overlap.needs_answer(submission.supersedes_id):
            cause = "mostly repeats runs that you have published. Say whether it is a new version of them"
            filing.problems.append((overlap.file, Problem(cause)))
            filing.asks_about_overlaps = True
        filing.existing += len(overlap.same)
        rows += [_Row(overlap.file, overlap.joined(bundle), old) for bundle, old in overlap.changed]
        rows += [_Row(overlap.file, overlap.joined(bundle)) for bundle in overlap.added]
    return rows


def _file_unheld(filing: Filing, rows: list[_Row]) -> None:
    unheld = _unheld(rows)
    index = _Index([row.bundle for row in unheld], filing.project.slug)
    filed: dict[str, _Row] = {}
    copies = set()
    for row in unheld:
        whole = index.complete(replace(row.bundle, history=History()))
        if problems := index.problems_of(whole):
            filing.problems += [(row.file, problem) for problem in problems]
            continue
        own = index.as_own(whole)
        filed.setdefault(own.run.digest, row._replace(bundle=own))
        if own.run.digest != row.bundle.run.digest:
            copies.add(own.run.digest)
    # A copy has another digest than its row had, so the index may hold it after all.
    held = held_runs(copies)
    new = {digest: row for digest, row in filed.items() if digest not in held}
    filing.new = [Given(row.file, row.bundle) for row in new.values()]
    filing.superseded = {digest: row.supersedes for digest, row in new.items() if row.supersedes}
    filing.existing += len(rows) - len(unheld) + len(held)
    filing.copied = len(copies) - len(held)


def _unheld(rows: list[_Row]) -> list[_Row]:
    keys = [{row.bundle.run.digest, *row.bundle.history.aliases} for row in rows]
    held = held_runs(set().union(*keys)).keys()
    return [row for row, own in zip(rows, keys, strict=True) if held.isdisjoint(own)]


def _supersede_the_named_run(old: Run, submission: Submission, filing: Filing) -> str:
    """Finds its successor among the new runs, or says why there is none."""
    if old.submitter_id != submission.user_id:
        return f"Only its submitter can supersede the run {old.pk}."
    if old.pk in filing.superseded.values():
        return ""
    if len(filing.new) != 1:
        return (
            f"To supersede a run, a submission must hold one new run, not {len(filing.new):,},"
            " or be a version of that run's table in which its row has changed."
        )
    successor = filing.new[0].bundle.run
    if cause := why_not_successor(old, workload_digest=successor.spec["workloadDigest"]):
        return cause
    filing.superseded[successor.digest] = old.pk
    return ""


def _contradictions(filing: Filing) -> Iterator[tuple[str, Problem]]:
    for (file, bundle), expected in zip(filing.new, filing.forecasts, strict=True):
        for notice in expected.notices:
            if notice.kind == NoticeKind.CONTRADICTED:
                yield file, Problem(notice.detail, "run.spec.timing", bundle.line)


class _Index:
    """What the index and the submission itself hold of the manifests that these runs name. The index's come first."""

    def __init__(self, bundles: list[Bundle], project: str) -> None:
        self.project = project
        implementations = Implementation.objects.in_bulk({b.run.spec["implementationDigest"] for b in bundles})
        self.foreign = {digest for digest, held in implementations.items() if held.project_id != project}
        self.manifests: dict[str, Manifest[Any]] = {}
        self._add(m for b in bundles for m in (b.operation, b.workload, b.implementation) if m)
        self._add(held.manifest for digest, held in implementations.items() if digest not in self.foreign)
        workloads = {bundle.run.spec["workloadDigest"] for bundle in bundles}
        self._add(held.manifest for held in Workload.objects.filter(pk__in=workloads))
        operations = {self.manifests[key].spec["operationSpecDigest"] for key in workloads & self.manifests.keys()}
        self._add(held.manifest for held in Operation.objects.filter(pk__in=operations))

    def _add(self, manifests: Iterable[Manifest[Any]]) -> None:
        self.manifests |= {manifest.digest: manifest for manifest in manifests}

    def complete(self, bundle: Bundle) -> Bundle:
        workload = self.manifests.get(bundle.run.spec["workloadDigest"])
        operation = self.manifests.get(workload.spec["operationSpecDigest"]) if workload else None
        implementation = self.manifests.get(bundle.run.spec["implementationDigest"])
        return replace(bundle, operation=operation, workload=workload, implementation=implementation)

    def problems_of(self, bundle: Bundle) -> list[Problem]:
        foreign = bundle.run.spec["implementationDigest"] in self.foreign
        known = bool(bundle.implementation) or foreign
        problems = problems_of(bundle, has_workload=bool(bundle.workload), has_implementation=known)
        if bundle.workload and not bundle.operation:
            problems.append(missing_operation(bundle.workload.spec["operationSpecDigest"], bundle.line))
        if foreign and not bundle.implementation:
            cause = "names another project's implementation: add your own to the bundle, or post an attestation instead"
            problems.append(Problem(cause, "run.spec.implementationDigest", bundle.line))
        if (source := native_source(bundle.run.spec)) not in _OPEN_SOURCES:
            cause = f"is “{source}”, and a submission cannot speak for a source: leave sourceNative out"
            problems.append(Problem(cause, "run.spec.sourceNative.source", bundle.line))
        return problems

    def as_own(self, bundle: Bundle) -> Bundle:
        """Two people can measure the same code. The second gets a revision of their own, and so other digests."""
        assert bundle.implementation
        run, implementation = bundle.run, _without_authors(IMPLEMENTATION, bundle.implementation)
        if implementation.digest in self.foreign:
            revision = implementation.spec["projectRevision"]
            version = f"{revision.get('version', '')[:80]}+{self.project}".lstrip("+")
            implementation = IMPLEMENTATION.build(
                {**implementation.metadata, "title": f"{implementation.title[:180]} (submitted copy)"},
                {**implementation.spec, "projectRevision": {**revision, "version": version}},
            )
            run = RUN.build(run.metadata, {**run.spec, "implementationDigest": implementation.digest})
        return replace(bundle, implementation=implementation, run=_without_authors(RUN, run))


def _without_authors(role: ManifestRole[Spec], manifest: Manifest[Spec]) -> Manifest[Spec]:
    """Nobody has checked who a submission says its authors are, so their names become a label."""
    if "authors" not in (metadata := manifest.metadata.copy()):
        return manifest
    names = ", ".join(author.get("name") or author.get("github", "") for author in metadata.pop("authors"))
    metadata["labels"] = {**metadata.get("labels", {}), "stated_authors": names[:200]}
    return role.build(metadata, manifest.spec)


def _slug(manifest: Manifest[Any], suffix: str) -> str:
    return f"{manifest.metadata['name'][:180]}-{suffix}"
