"""What the stored facts say of each run of a group: its evidence level and its notices."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import median
from typing import NamedTuple
from uuid import UUID

from kernelindex_kit.policy.comparison import direction
from kernelindex_kit.policy.evidence import (
    LEAST_GPU_MISS_NS,
    MISSES,
    Doubt,
    Finding,
    Level,
    bears_out,
    conclusive,
    evidence_level,
    found_incorrect,
    is_refuted,
)
from kernelindex_kit.policy.figures import figure, nanoseconds
from kernelindex_kit.policy.notices import Notice, NoticeKind
from kernelindex_kit.policy.sources import COMMUNITY, RERUNS


class Disputed(NamedTuple):
    since: datetime
    topics: str


class RunFacts(NamedTuple):
    """All that a standing rests on. Values are in the unit of the run's group."""

    id: UUID
    source: str
    implementation: str
    status: str
    observed_at: datetime
    published_at: datetime
    value: float | None
    # The ends of its 95% interval.
    low: float | None
    high: float | None
    caveat: str = ""
    retracted_at: datetime | None = None
    retraction_reason: str = ""
    # Whether the index has its source code, and its raw samples or logs.
    holds_source: bool = False
    holds_raw: bool = False
    # The same for all implementations that are the same code, called in the same way.
    kernel: str = ""
    # The run that supersedes it, unless that has been retracted.
    successor: UUID | None = None
    findings: Sequence[Finding] = ()
    # A rerun, of this run or another, found its kernel incorrect on this workload and card.
    incorrect: bool = False
    # A moderator has overruled a conclusive verdict on it.
    overruled: bool = False
    # None unless it is a rerun's own measurement by a trusted runner.
    rerun_doubt: Doubt | None = None
    dispute: Disputed | None = None
    # Its statistic, computed from the raw samples that it came with.
    sampled_ns: float | None = None


@dataclass(slots=True)
class RunStanding:
    run: RunFacts
    level: Level
    notices: list[Notice]
    rank: int | None = None
    # It set a record time when it was observed, which may since have been beaten.
    set_record: bool = False


def assess(runs: Sequence[RunFacts], unit: str, least_ns: float | None, source_native: bool) -> list[RunStanding]:
    """Each run's level, and the notices that do not depend on its repeats' values."""
    findings_by_kernel: dict[str, list[Finding]] = defaultdict(list)
    for run in runs:
        if run.findings:
            findings_by_kernel[run.kernel] += run.findings
    incorrect_kernels = {run.kernel for run in runs if run.incorrect}
    has_direction = direction(unit) is not None

    standings = []
    for run in runs:
        claimed_ns = nanoseconds(run.value, unit) if run.value else None
        is_incorrect = run.status == "passed" and run.kernel in incorrect_kernels
        level = _level(run, claimed_ns, is_incorrect)

        notices = list(_decisions(run))
        notices += _flaws(run, claimed_ns, least_ns, has_direction)
        if is_incorrect:
            subject = _rerun_subject(is_own=found_incorrect(run.findings))
            detail = f"A controlled rerun of {subject} gave a wrong output."
            notices.append(Notice(NoticeKind.INCORRECT, "Found incorrect", detail))
        elif claimed_ns and run.source != RERUNS and run.kernel in findings_by_kernel:
            notices += _misses(run, claimed_ns, findings_by_kernel[run.kernel])
        if run.source == RERUNS:
            notices += _notices_of_a_rerun(run)
        if source_native and run.source == COMMUNITY and level < Level.VERIFIED:
            detail = "It was submitted to a source’s own ranking, which it joins once a controlled rerun verifies it."
            notices.append(Notice(NoticeKind.UNVERIFIED_SUBMISSION, "Awaits verification", detail))
        standings.append(RunStanding(run, level, notices))
    return standings


def _level(run: RunFacts, claimed_ns: float | None, is_incorrect: bool) -> Level:
    return evidence_level(
        holds_source=run.holds_source,
        holds_raw=run.holds_raw and not _contradicts_samples(run, claimed_ns),
        findings=run.findings,
        own_measurement=run.status == "passed" and run.rerun_doubt is Doubt.NONE,
        incorrect=is_incorrect,
    )


def _decisions(run: RunFacts) -> Iterator[Notice]:
    """What people have decided about it."""
    if run.retracted_at:
        reason = run.retraction_reason.rstrip(".") or "none given"
        detail = f"It was retracted on {run.retracted_at.date()}. Reason: {reason}."
        yield Notice(NoticeKind.RETRACTED, "Retracted", detail)
    if run.successor:
        yield Notice(NoticeKind.SUPERSEDED, "Superseded", "A newer run supersedes it.", run.successor)
    if run.dispute:
        since, topics = run.dispute
        detail = f"A moderator has been investigating this run since {since.date()}. Reported: {topics}."
        yield Notice(NoticeKind.DISPUTED, "Disputed", detail)


def _flaws(run: RunFacts, claimed_ns: float | None, least_ns: float | None, has_direction: bool) -> Iterator[Notice]:
    """What its own record shows to be amiss."""
    is_measured = run.value is not None and run.value > 0
    if run.status != "passed":
        detail = f"Its status is “{run.status.replace('_', ' ')}”, and only runs that passed are ranked."
        yield Notice(NoticeKind.FAILED, "Did not pass", detail)
    elif not is_measured:
        yield Notice(NoticeKind.NO_MEASUREMENT, "No measurement", "It has no primary measurement above zero.")
    elif claimed_ns and least_ns and claimed_ns < least_ns:
        detail = f"At its data-sheet peaks, this card needs at least {figure(least_ns)} for the work."
        yield Notice(NoticeKind.BEYOND_LIMIT, "Beyond the physical limit", detail)
    if is_measured and not has_direction:
        detail = "Its unit does not say whether lower or higher is better."
        yield Notice(NoticeKind.NO_DIRECTION, "Unknown unit", detail)
    if _contradicts_samples(run, claimed_ns):
        detail = f"It claims {figure(claimed_ns)}, but its own raw samples give {figure(run.sampled_ns)}."
        yield Notice(NoticeKind.CONTRADICTED, "Contradicts its samples", detail)
    if run.caveat:
        yield Notice(NoticeKind.OUTDATED, "Code changed since", run.caveat)


def _contradicts_samples(run: RunFacts, claimed_ns: float | None) -> bool:
    if run.sampled_ns is None or not claimed_ns:
        return False
    return not bears_out(run.sampled_ns, claimed_ns)


def _misses(run: RunFacts, claimed_ns: float, kernels_findings: Sequence[Finding]) -> Iterator[Notice]:
    """The notice, if any, that reruns measured another time than the run claims."""
    own_findings = conclusive(run.findings)
    findings = own_findings or _borrowed_findings(run, kernels_findings)
    times = [finding.measured_ns for finding in findings if finding.measured_ns]
    missed_times: Sequence[float | None]
    if own_findings:
        missed_times = [finding.measured_ns for finding in own_findings if finding.outcome in MISSES]
    else:
        missed_times = [time for time in times if _is_clear_miss(time, claimed_ns)]

    if is_refuted(findings, claimed_ns):
        kind, label = NoticeKind.REFUTED, "Refuted"
        measured = figure(median(times))
    elif missed_times and len(missed_times) >= len(findings) / 2:
        kind, label = NoticeKind.NOT_REPRODUCED, "Not reproduced"
        measured = figure(missed_times[-1])
    else:
        return
    subject = _rerun_subject(is_own=bool(own_findings))
    detail = f"A controlled rerun of {subject} measured {measured} against a claim of {figure(claimed_ns)}."
    yield Notice(kind, f"{label} (rerun {measured})", detail)


def _borrowed_findings(run: RunFacts, kernels_findings: Sequence[Finding]) -> list[Finding]:
    """A run with no conclusive rerun of its own is judged by the reruns of the same kernel in its group.

    Otherwise a refuted claim could simply be sent in again. They do not undo a moderator's overruling.
    """
    if run.overruled:
        return []
    return [finding for finding in conclusive(kernels_findings) if finding.replayed]


def _is_clear_miss(measured_ns: float, claimed_ns: float) -> bool:
    return not bears_out(measured_ns, claimed_ns) and abs(measured_ns - claimed_ns) >= LEAST_GPU_MISS_NS


def _rerun_subject(*, is_own: bool) -> str:
    return "it" if is_own else "the same code on this workload"


def _notices_of_a_rerun(run: RunFacts) -> Iterator[Notice]:
    """For a run that is a rerun's own measurement."""
    if run.rerun_doubt is None:
        detail = "The key of the runner that measured it is revoked, or is not registered with this index."
        yield Notice(NoticeKind.UNTRUSTED_RUNNER, "Runner not trusted", detail)
    elif run.rerun_doubt is Doubt.UNCONFIRMED:
        detail = "The kernel’s own process reported this time, and the judge’s clock could not confirm it."
        yield Notice(NoticeKind.UNCONFIRMED, "Time not confirmed", detail)
    elif run.rerun_doubt is Doubt.HOST_BOUND:
        detail = "The device was idle for much of this time, so it does not measure the kernel."
        yield Notice(NoticeKind.HOST_BOUND, "The host set the time", detail)
    detail = "The index measured this while checking another run. The code’s author did not publish it."
    yield Notice(NoticeKind.RERUN, "A rerun’s measurement", detail)
