"""The evidence ladder: what a run has, and exactly what each level above it needs."""

from typing import Literal, NamedTuple

from backplane.prepared import prepared
from kernelindex_kit.policy.evidence import Finding, Level, conclusive, reproductions
from kernelindex_kit.policy.notices import NoticeKind
from kernelindex_kit.policy.rerunnable import reasons_never_rerun
from runs.models import Run, Verdict

_findings = prepared(lambda run: Verdict.objects.counting().filter(run=run).values_list(*Finding._fields))


class Rung(NamedTuple):
    label: str
    # A run can be Verified without its source's raw samples, so a rung below the current one can be open.
    state: Literal["current", "met", "open"]
    text: str


def evidence_ladder(run: Run, *, holds_raw_data: bool) -> list[Rung]:
    """`holds_raw_data` says whether the index holds the run's raw samples or its logs."""
    current = run.standing.level
    # Whether the run meets each level, and what there is to say about that.
    levels = {
        Level.REPORTED: (True, "A source published this result."),
        Level.REPRODUCIBLE: _reproducible(run, holds_raw_data),
        Level.VERIFIED: (current >= Level.VERIFIED, _verified(run)),
        Level.REPLICATED: (current >= Level.REPLICATED, _replicated(run)),
    }
    rungs = []
    for level, (is_met, text) in levels.items():
        if level == current:
            rungs.append(Rung(level.label, "current", text))
        else:
            rungs.append(Rung(level.label, "met" if is_met else "open", text))
    return rungs


def _reproducible(run: Run, holds_raw_data: bool) -> tuple[bool, str]:
    holds_code = run.standing.holds_source
    if run.standing.has(NoticeKind.CONTRADICTED):
        return False, "Needs raw samples that bear the number out."
    if holds_code and holds_raw_data:
        return True, "The index holds the source code, and raw samples or logs."
    if holds_code:
        return False, "Needs raw samples or logs. The source code is held."
    if holds_raw_data:
        return False, "Needs the source code. Raw samples or logs are held."
    return False, "Needs the source code, and raw samples or logs, held by the index."


def _verified(run: Run) -> str:
    standing = run.standing
    if standing.level >= Level.VERIFIED:
        return "It is a controlled rerun's own measurement." if run.is_rerun else _score(run)
    if standing.has(NoticeKind.UNTRUSTED_RUNNER):
        return "Needs this index to trust the key of the runner that measured it."
    if standing.has(NoticeKind.UNCONFIRMED):
        return "Out of reach. The judge’s clock did not confirm this time."
    if standing.has(NoticeKind.HOST_BOUND):
        return "Out of reach. The host set this time."
    if obstacle := _out_of_reach(run):
        return obstacle
    if standing.has(NoticeKind.INCORRECT):
        return "A controlled rerun found its code incorrect. Only a moderator can overrule that."
    if standing.has(NoticeKind.REFUTED) or standing.has(NoticeKind.NOT_REPRODUCED):
        score = _score(run)
        if score:
            return f"{score} Needs more than half."
    rerun = f"a controlled rerun on {run.group.gpu.name} that is correct, with a confirmed time within 10%."
    return f"Needs {rerun}" if standing.holds_source else f"Needs the source code, then {rerun}"


def _score(run: Run) -> str:
    """How many reruns reproduced the run. Empty if it has had no conclusive rerun of its own."""
    findings = conclusive([Finding(*row) for row in _findings(run.pk)])
    if not findings:
        return ""
    return f"{len(reproductions(findings))} of {len(findings)} conclusive reruns reproduced it."


def _replicated(run: Run) -> str:
    if run.is_rerun:
        return "Applies to the claim, not to a rerun's own measurement."
    if run.standing.level == Level.REPLICATED:
        return "Runners of two different operators reproduced it."
    if obstacle := _out_of_reach(run):
        return obstacle
    if run.standing.level == Level.VERIFIED:
        return "Needs a second operator's runner to reproduce it too."
    return "Needs runners of two different operators to reproduce it."


def _out_of_reach(run: Run) -> str:
    obstacle = " ".join(reasons_never_rerun(run.standing.notices))
    return f"Out of reach. {obstacle}" if obstacle else ""
