"""Working out what a submission would publish.

Its runs go under a project of the submitter's own, so they can neither borrow another's name nor change a record.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from uuid import UUID

from accounts.models import User
from kernelindex_kit.policy import sources
from kernelindex_kit.policy.notices import NoticeKind
from kernelindex_kit.records.bundle import Bundle, History
from kernelindex_kit.records.digests import text_digest
from kernelindex_kit.records.entries import ImplementationEntry, OperationEntry, ProjectEntry, Record
from kernelindex_kit.records.errors import Problem
from kernelindex_kit.records.manifest import Manifest
from runs.models import Run
from runs.publishing.admission import held_runs
from runs.publishing.forecast import Forecast, forecast
from runs.publishing.supersessions import why_not_successor
from submissions.contents import Contents, SubmittedRun
from submissions.manifests import KnownManifests
from submissions.models import Repeats, Submission
from submissions.repeats import Overlap, overlaps_of


def project_of(user: User) -> ProjectEntry:
    """A slug is permanent and travels in exports, so it holds no personal data and differs from index to index."""
    digest = text_digest(f"{user.pk} {user.date_joined.timestamp()}")
    return ProjectEntry(sources.MEMBER_PREFIX + _short(digest), f"{user.username[:150]} (community)")


@dataclass
class Filing:
    """What would become of each of a submission's runs."""

    project: ProjectEntry
    # Each with the name of its file.
    problems: list[tuple[str, Problem]]
    # Each is whole, with the index's own manifests wherever it holds them.
    new: list[SubmittedRun] = field(default_factory=list)
    # How many of the runs the index holds already.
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
        """What to publish. Each slug gets a suffix, which keeps the plain one free for a source to bring later."""
        yield self.project
        project_suffix = self.project.slug.removeprefix(sources.MEMBER_PREFIX)
        for _file, bundle in self.new:
            assert bundle.operation and bundle.implementation
            operation_slug = _slug(bundle.operation, suffix=_short(bundle.operation.digest))
            yield OperationEntry(bundle.operation, operation_slug)
            implementation_slug = _slug(bundle.implementation, suffix=project_suffix)
            yield ImplementationEntry(bundle.implementation, self.project.slug, implementation_slug)
            yield replace(bundle, implementation=None, project=None)


def file_runs(submission: Submission, contents: Contents) -> Filing:
    """It only reads, so a preview takes no lock."""
    assert submission.user
    filing = Filing(project_of(submission.user), list(contents.problems))
    filing.overlaps = overlaps_of(submission, contents.runs)
    candidates = _without_repeats(submission, contents.runs, filing)
    _file_new_runs(filing, candidates)

    if submission.supersedes and not filing.problems:
        cause = _supersede_the_named_run(submission.supersedes, submission, filing)
        if cause:
            filing.problems.append(("", Problem(cause)))
    if not filing.problems:
        bundles = [run.bundle for run in filing.new]
        filing.forecasts = forecast(bundles, superseding=set(filing.superseded.values()))
        filing.problems += _contradictions(filing)
    return filing


class _Candidate(NamedTuple):
    """A submitted run that may be new."""

    file: str
    bundle: Bundle
    supersedes: UUID | None = None


def _without_repeats(submission: Submission, runs: list[SubmittedRun], filing: Filing) -> list[_Candidate]:
    """Leave out the rows of a table that repeat the submitter's published runs, and pair changed ones with theirs."""
    overlaps = [] if submission.repeats == Repeats.SEPARATE else filing.overlaps
    # By identity, since another file may hold an equal bundle.
    in_an_overlap = {id(bundle) for overlap in overlaps for bundle in overlap.bundles}
    candidates = [_Candidate(file, bundle) for file, bundle in runs if id(bundle) not in in_an_overlap]
    for overlap in overlaps:
        if not submission.repeats and overlap.needs_answer(submission.supersedes_id):
            cause = "mostly repeats runs that you have published. Say whether it is a new version of them"
            filing.problems.append((overlap.file, Problem(cause)))
            filing.asks_about_overlaps = True
        filing.existing += len(overlap.same)
        for bundle, old_id in overlap.changed:
            candidates.append(_Candidate(overlap.file, overlap.in_earlier_groups(bundle), supersedes=old_id))
        for bundle in overlap.added:
            candidates.append(_Candidate(overlap.file, overlap.in_earlier_groups(bundle)))
    return candidates


def _file_new_runs(filing: Filing, candidates: list[_Candidate]) -> None:
    unpublished = _not_in_the_index(candidates)
    manifests = KnownManifests([candidate.bundle for candidate in unpublished], filing.project.slug)
    filed: dict[str, _Candidate] = {}
    copy_digests = set()
    for candidate in unpublished:
        # A submitter has no say over a run's id, aliases or dates, so its history is dropped.
        complete = manifests.complete(replace(candidate.bundle, history=History()))
        if problems := manifests.problems_of(complete):
            filing.problems += [(candidate.file, problem) for problem in problems]
            continue
        own = manifests.as_own(complete)
        filed.setdefault(own.run.digest, candidate._replace(bundle=own))
        if own.run.digest != candidate.bundle.run.digest:
            copy_digests.add(own.run.digest)

    # A copy has another digest than the run that was sent, so the index may hold it after all.
    held_copies = held_runs(copy_digests)
    for digest, candidate in filed.items():
        if digest in held_copies:
            continue
        filing.new.append(SubmittedRun(candidate.file, candidate.bundle))
        if candidate.supersedes:
            filing.superseded[digest] = candidate.supersedes
    filing.existing += len(candidates) - len(unpublished) + len(held_copies)
    filing.copied = len(copy_digests) - len(held_copies)


def _not_in_the_index(candidates: list[_Candidate]) -> list[_Candidate]:
    every_key = set()
    for candidate in candidates:
        every_key |= _keys_of(candidate.bundle)
    held_keys = held_runs(every_key).keys()
    return [candidate for candidate in candidates if held_keys.isdisjoint(_keys_of(candidate.bundle))]


def _keys_of(bundle: Bundle) -> set[str]:
    """The index may hold a run under its digest or under any of its aliases."""
    return {bundle.run.digest, *bundle.history.aliases}


def _supersede_the_named_run(old: Run, submission: Submission, filing: Filing) -> str:
    """Note in `filing` which new run succeeds `old`, and give "". Or else give the reason why none can."""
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


def _slug(manifest: Manifest[Any], suffix: str) -> str:
    return f"{manifest.metadata['name'][:180]}-{suffix}"


def _short(digest: str) -> str:
    return digest.removeprefix("sha256:")[:12]
