"""Where a rerun stands, in words."""

from dataclasses import dataclass
from typing import NamedTuple
from uuid import UUID

from backplane.prepared import prepared
from kernelindex_kit.policy.evidence import Outcome
from kernelindex_kit.records.digests import text_digest
from reruns.leases import waiting_for
from reruns.models import Rerun, Runner, State

_TONES = {
    Outcome.REPRODUCED: "good",
    Outcome.SLOWER: "caution",
    Outcome.FASTER: "caution",
    Outcome.UNCONFIRMED: "caution",
    Outcome.INCORRECT: "bad",
}

_open_reruns = prepared(lambda run: Rerun.objects.open().filter(run=run))


class Badge(NamedTuple):
    label: str
    tone: str = ""


@dataclass(frozen=True, slots=True)
class OpenRerun:
    rerun: Rerun
    progress: str

    @property
    def fingerprint(self) -> str:
        """Changes whenever what a page shows of it does, so that a poll can tell when there is news."""
        return text_digest(f"{self.rerun.id} {self.progress}")[-12:]


def open_rerun_of(run_id: UUID) -> OpenRerun | None:
    found = _open_reruns(run_id)
    if not found:
        return None
    # A run has one open rerun at most.
    return OpenRerun(found[0], progress_of(found[0]))


def badge_of(rerun: Rerun) -> Badge:
    """Its verdict, or else its state."""
    verdict = rerun.verdict
    if not verdict:
        return Badge(rerun.get_state_display())
    outcome = verdict.get_outcome_display()
    if verdict.overruled:
        return Badge(f"{outcome} (overruled)")
    if not verdict.counts:
        return Badge(f"{outcome} (does not count)")
    return Badge(outcome, _TONES.get(Outcome(verdict.outcome), ""))


def progress_of(rerun: Rerun) -> str:
    """What an open rerun is waiting for."""
    if rerun.state == State.REQUESTED:
        return "A moderator will read the code before it runs."
    if rerun.runner:
        return f"{rerun.runner} is measuring it."
    serving = Runner.objects.serving(rerun.hardware_id)
    able_to_take_it = [runner for runner in serving if waiting_for(runner).contains(rerun)]
    if not able_to_take_it:
        return f"No runner with {rerun.hardware} can take it yet, so it waits for one."
    if not any(runner.is_online for runner in able_to_take_it):
        return f"No runner with {rerun.hardware} is online, so it waits for one."
    return f"It is in the queue for {rerun.hardware}."
