"""The "Controlled reruns" section of a run's page."""

from dataclasses import dataclass, field
from typing import NamedTuple

import orjson
from django.http import HttpRequest

from backplane.links import url_for
from backplane.prepared import prepared
from backplane.stamps import do_not_cache
from kernelindex_kit.policy.verdict import Difference, differences
from reruns.eligibility import why_held_back
from reruns.models import Rerun, SignedResult
from reruns.needed_files import NeededFile
from reruns.obstacles import obstacles_to_matching, obstacles_to_measuring
from reruns.status import OpenRerun, open_rerun_of
from runs.models import Run

MOST_SHOWN = 20

_any_rerun = prepared(lambda run: Rerun.objects.filter(run=run).values_list("pk")[:1])
_latest_reruns = prepared(
    lambda run: Rerun.objects.filter(run=run).select_related("verdict", "runner").order_by("-id")[:MOST_SHOWN]
)


class Button(NamedTuple):
    label: str
    url: str


class EndedRerun(NamedTuple):
    rerun: Rerun
    # Between the claim's environment and the rerun's.
    differences: list[Difference]


@dataclass(slots=True)
class RerunSection:
    is_signed_in: bool
    # Every reason why no rerun can be asked for.
    obstacles: list[str] = field(default_factory=list)
    # A member could bring a file that it lacks.
    can_be_supplied: bool = False
    # Where the run is itself a rerun's measurement, that rerun.
    origin: Rerun | None = None
    ended: list[EndedRerun] = field(default_factory=list)
    open: OpenRerun | None = None
    button: Button | None = None
    reproduce_command: str = ""
    # Why the button that was just pressed did nothing.
    refusal: str = ""


def section_of(request: HttpRequest, run: Run, files: list[NeededFile]) -> RerunSection:
    obstacles = obstacles_to_measuring(run, files)
    section = RerunSection(
        is_signed_in=request.user.is_authenticated,
        obstacles=[obstacle.reason for obstacle in obstacles],
        can_be_supplied=any(file.state == "not held" for file in files),
    )
    if run.is_rerun:
        section.origin = Rerun.objects.with_claims().filter(verdict__measurement=run).first()
    else:
        if not obstacles:
            # Anyone can measure it on their own machine, even while the index's runners cannot.
            section.reproduce_command = f"kernelindex-runner reproduce {run.permalink}"
        section.obstacles += [obstacle.reason for obstacle in obstacles_to_matching(run)]
        if _any_rerun(run.pk):
            # Which runners are online, and when a cooling-off ends, change with no write that would renew the page.
            do_not_cache(request)
            section.ended = _ended_reruns(run)
            section.open = open_rerun_of(run.pk)
            if reason := why_held_back(run):
                section.obstacles.append(reason)
    section.button = _button(request, run, section)
    return section


def _button(request: HttpRequest, run: Run, section: RerunSection) -> Button | None:
    if section.open and request.user.is_authenticated and section.open.rerun.requesters.contains(request.user):
        return Button("Cancel my request", url_for("withdraw_rerun_request", section.open.rerun.pk))
    if section.obstacles:
        return None
    label = "Join this request" if section.open else "Request a rerun"
    return Button(label, url_for("request_rerun", run.pk))


def _ended_reruns(run: Run) -> list[EndedRerun]:
    reruns = [rerun for rerun in _latest_reruns(run.pk) if not rerun.is_open]
    signed_texts = dict(SignedResult.objects.filter(rerun__in=reruns).values_list("rerun", "text"))
    ended = []
    for rerun in reruns:
        # Each would otherwise read the run again.
        rerun.run = run
        ended.append(EndedRerun(rerun, _environment_differences(run, signed_texts.get(rerun.pk))))
    return ended


def _environment_differences(run: Run, signed_text: str | None) -> list[Difference]:
    if not signed_text:
        return []
    measured = orjson.loads(signed_text)["result"]["measurement"]["environment"]
    return differences(run.group.environment.manifest.spec, measured)
