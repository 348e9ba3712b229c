"""The things that a reader may have to be told about a run. `kernelindex_kit.policy.standing` decides which apply."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from uuid import UUID


class NoticeKind(StrEnum):
    # These keep a run out of the ranking.
    RETRACTED = "retracted"
    FAILED = "failed"
    INCORRECT = "incorrect"
    REFUTED = "refuted"
    CONTRADICTED = "contradicted"
    UNTRUSTED_RUNNER = "untrusted_runner"
    HOST_BOUND = "host_bound"
    UNCONFIRMED = "unconfirmed"
    SUPERSEDED = "superseded"
    OUTDATED = "outdated"
    NO_MEASUREMENT = "no_measurement"
    NO_DIRECTION = "no_direction"
    UNVERIFIED_SUBMISSION = "unverified_submission"
    REPEAT = "repeat"
    # These do not.
    DISPUTED = "disputed"
    NOT_REPRODUCED = "not_reproduced"
    BEYOND_LIMIT = "beyond_limit"
    RERUN = "rerun"
    REPEATED = "repeated"


_STILL_RANKED = {
    NoticeKind.DISPUTED,
    NoticeKind.NOT_REPRODUCED,
    NoticeKind.BEYOND_LIMIT,
    NoticeKind.RERUN,
    NoticeKind.REPEATED,
}
_BAD = {
    NoticeKind.RETRACTED,
    NoticeKind.FAILED,
    NoticeKind.INCORRECT,
    NoticeKind.REFUTED,
    NoticeKind.CONTRADICTED,
    NoticeKind.UNTRUSTED_RUNNER,
    NoticeKind.BEYOND_LIMIT,
}
_PLAIN = {NoticeKind.REPEAT, NoticeKind.REPEATED, NoticeKind.RERUN}


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that a reader of a run must know. `label` is a few words, and `detail` says it in sentences."""

    kind: NoticeKind
    label: str
    detail: str
    # The run that stands in this one's place.
    instead: UUID | None = None

    @property
    def heading(self) -> str:
        """The label without its measured figures, which the detail gives too."""
        # Figures follow a bracket or a comma: “Refuted (rerun 2.10 ms)”, “3 repeats, all 1.00 ms”.
        return re.split(r" \(|, ", self.label)[0]

    @property
    def unranks(self) -> bool:
        return self.kind not in _STILL_RANKED

    @property
    def tone(self) -> str:
        """It is "bad" where the number should not be used, "caution" where it needs care, and otherwise "plain"."""
        if self.kind in _BAD:
            return "bad"
        return "plain" if self.kind in _PLAIN else "caution"


def in_brief(notices: Iterable[Notice]) -> str:
    """For a chart, a badge or a cell of text."""
    return " · ".join(notice.label for notice in notices)


def in_full(notices: Iterable[Notice]) -> str:
    """For a citation, a feed or a mail."""
    return " ".join(f"{notice.heading}: {notice.detail}" for notice in notices)


def reasons_unranked(notices: Iterable[Notice]) -> list[NoticeKind]:
    return [notice.kind for notice in notices if notice.unranks]
