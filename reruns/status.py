"""Where a run's reruns stand, in words."""

from typing import Any
from uuid import UUID

import orjson
from django.http import HttpRequest

from backplane.prepared import prepared
from backplane.stamps import do_not_cache
from kernelindex_kit.policy.evidence import Outcome
from kernelindex_kit.policy.verdict import Difference, differences
from kernelindex_kit.records.digests import text_digest
from reruns.claims import why_not_measurable
from reruns.leases import waiting_for
from reruns.models import Rerun, Runner, SignedResult, State
from reruns.requesting import why_not_rerunnable
from runs.models import Run

MOST_SHOWN = 20
_TONES = {Outcome.REPRODUCED: "good", Outcome.SLOWER: "caution", Outcome.FASTER: "caution", Outcome.INCORRECT: "bad"}

_latest = prepared(
    lambda run: Rerun.objects.filter(run=run).select_related("verdict", "runner").order_by("-id")[:MOST_SHOWN]
)
_any = prepared(lambda run: Rerun.objects.filter(run=run).values_list("pk")[:1])
_open = prepared(lambda run: Rerun.objects.open().filter(run=run))


def badge_of(rerun: Rerun) -> tuple[str, str]:
    """Its verdict, or else its state, and the tone to show it in."""
    if not (verdict := rerun.verdict):
        return rerun.get_state_display(), ""
    if not verdict.counts:
        why = "overruled" if verdict.overruled else "does not count"
        return f"{verdict.get_outcome_display()} ({why})", ""
    return verdict.get_outcome_display(), _TONES.get(Outcome(verdict.outcome), "")


def progress_of(rerun: Rerun) -> str:
    """What an open rerun is waiting for."""
    if rerun.state == State.REQUESTED:
        return "A moderator will read the code before it runs."
    if rerun.runner:
        return f"{rerun.runner} is measuring it."
    serving = Runner.objects.serving(rerun.hardware_id)
    able = [runner for runner in serving if waiting_for(runner).contains(rerun)]
    if not able:
        return f"No runner with {rerun.hardware} can take it yet, so it waits for one."
    if not any(runner.status == "online" for runner in able):
        return f"No runner with {rerun.hardware} is online, so it waits for one."
    return f"It is in the queue for {rerun.hardware}."


def open_rerun_of(run_id: UUID) -> Rerun | None:
    return next(iter(_open(run_id)), None)


def fingerprint(rerun: Rerun, progress: str) -> str:
    """Changes whenever the status that a page shows does."""
    return text_digest(f"{rerun.id} {progress}")[-12:]


def section_of(request: HttpRequest, run: Run) -> dict[str, Any]:
    """The context of reruns/section.html."""
    section: dict[str, Any] = {"run": run, "url": run.get_absolute_url(), "signed_in": request.user.is_authenticated}
    section |= {"obstacle": why_not_measurable(run), "action": f"{section['url']}/reruns"}
    if run.is_rerun:
        return section | {"origin": Rerun.objects.with_claims().filter(verdict__measurement=run).first()}
    if not section["obstacle"]:
        section |= {"obstacle": why_not_rerunnable(run), "reproducible": True}
    if not _any(run.pk):
        return section
    # Who is online, and when a wait ends, depend on the time of day.
    do_not_cache(request)
    ended = [rerun for rerun in _latest(run.pk) if not rerun.is_open]
    # Each would otherwise read the run again.
    for past in ended:
        past.run = run
    signed = dict(SignedResult.objects.filter(rerun__in=ended).values_list("rerun", "text"))
    section["ended"] = [(rerun, _differences(run, signed.get(rerun.pk))) for rerun in ended]
    if rerun := open_rerun_of(run.pk):
        progress = progress_of(rerun)
        section |= {"open": rerun, "progress": progress, "seen": fingerprint(rerun, progress)}
        if request.user.is_authenticated and rerun.requesters.contains(request.user):
            section |= {"mine": True, "action": f"{rerun.get_absolute_url()}/withdraw"}
    return section


def _differences(run: Run, signed: str | None) -> list[Difference]:
    if not signed:
        return []
    measured = orjson.loads(signed)["result"]["measurement"]["environment"]
    return differences(run.group.environment.manifest.spec, measured)
