"""A run's rank, interval and evidence level, in words."""

import math

from catalog.ratios import percent
from catalog.reads.runs import RunRow
from kernelindex_kit.policy.evidence import Level
from kernelindex_kit.policy.figures import figure
from kernelindex_kit.policy.notices import Notice, in_brief
from runs.models import Run

_EVIDENCE_MEANINGS = {
    Level.REPORTED: "not verified here",
    Level.REPRODUCIBLE: "code and raw data held, not verified here",
    Level.VERIFIED: "confirmed by a controlled rerun",
    Level.REPLICATED: "reproduced by two operators",
}


def evidence_meaning(evidence: int) -> str:
    return _EVIDENCE_MEANINGS[Level(evidence)]


def with_notices(text: str, notices: list[Notice]) -> str:
    """A run's name or number for a place that cannot hold badges, with its notices in brackets."""
    return f"{text} ({in_brief(notices)})" if notices else text


def rank_among(rank: int | None, group_size: int) -> str:
    """Such as "3 of 12". A run with no rival is given no rank, and an unranked one gets no text."""
    if rank is None:
        return ""
    return f"{rank:,} of {group_size:,}" if group_size > 1 else "only entry"


def margin(run: Run | RunRow) -> str:
    """How far the 95% interval reaches, as a percentage. At three digits, its two ends would mostly read the same."""
    if run.low is None or run.high is None or not run.value:
        return ""
    farthest = max(run.high - run.value, run.value - run.low)
    return f"±{percent(farthest / run.value)}"


def interval(run: Run) -> str:
    """One margin where the value is in the middle of its 95% interval, and otherwise the distance to each end."""
    if run.value is None or run.low is None or run.high is None:
        return ""
    unit = run.group.unit
    below = run.value - run.low
    above = run.high - run.value
    if math.isclose(below, above, rel_tol=0.1, abs_tol=1):
        return f"± {figure(max(below, above), unit)}"
    return f"{_signed(-below, unit)} / {_signed(above, unit)}"


def _signed(offset: float, unit: str) -> str:
    sign = "−" if offset < 0 else "+"
    return f"{sign}{figure(abs(offset), unit)}"
