"""How one step of the check ended."""

from dataclasses import dataclass
from typing import Literal

# "measured" is for a figure that has no target, and for a job that got a verdict, whichever it is.
State = Literal["passed", "failed", "measured"]


@dataclass(frozen=True, slots=True)
class Ending:
    state: State
    detail: str


def passed_if(condition: bool, detail: str) -> Ending:
    return Ending("passed" if condition else "failed", detail)
