"""The standings that rule out a rerun."""

from collections.abc import Iterable

from kernelindex_kit.policy.notices import Notice, NoticeKind

_OBSTACLES = {
    NoticeKind.RERUN: "This run is a controlled rerun's own measurement.",
    NoticeKind.RETRACTED: "This run has been retracted.",
    NoticeKind.SUPERSEDED: "A newer run supersedes this one.",
    NoticeKind.OUTDATED: "The code that the index holds may not be the code that was timed.",
    NoticeKind.FAILED: "This run did not pass.",
}


def reasons_never_rerun(notices: Iterable[Notice]) -> list[str]:
    """A sentence for each thing in a run's standing that keeps it from being rerun."""
    return [_OBSTACLES[notice.kind] for notice in notices if notice.kind in _OBSTACLES]
