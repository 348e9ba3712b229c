"""Every reason why a stored run cannot be rerun. Nothing here reads the database."""

from collections.abc import Iterable, Iterator

from kernelindex_kit.policy.hardware import CPU_VENDOR, card_of
from kernelindex_kit.policy.rerunnable import reasons_never_rerun
from kernelindex_kit.policy.runnable import Obstacle, ObstacleKind, obstacles_to_running
from kernelindex_kit.policy.verdict import claimed_time, why_unmatchable
from reruns.needed_files import NeededFile, attached_digests, distinct
from runs.models import Run

# A sync or a member can lift these, by bringing the code.
LACK_OF_CODE = frozenset({ObstacleKind.CODE_NOT_HELD, ObstacleKind.REFERENCE, ObstacleKind.SOLUTION})
# A record that names no code says nothing of these either, and they would only repeat that.
_OF_THE_CODE = (ObstacleKind.LANGUAGE, ObstacleKind.INTERFACE)
_KINDS_IF_NOT_HELD = {"source": ObstacleKind.CODE_NOT_HELD, "reference": ObstacleKind.REFERENCE}
# The harness drives NVIDIA's cards and CPUs. A card of an unknown vendor may be either.
_UNDRIVEN_VENDORS = {"amd": "AMD", "intel": "Intel"}


def obstacles_to_rerunning(run: Run, files: list[NeededFile]) -> list[Obstacle]:
    return obstacles_to_measuring(run, files) + obstacles_to_matching(run)


def obstacles_to_measuring(run: Run, files: list[NeededFile]) -> list[Obstacle]:
    """What keeps anyone from measuring it, on any machine, and comparing a time with it."""
    group = run.group
    obstacles = [Obstacle(ObstacleKind.STANDING, reason) for reason in reasons_never_rerun(run.standing.notices)]
    if run.status == "passed" and not claimed_time(run.manifest.spec, group.protocol.manifest.spec):
        reason = "This run claims no time that a rerun's samples could be compared with."
        obstacles.append(Obstacle(ObstacleKind.NO_TIME, reason))
    obstacles += _files_not_held(files)
    operation, workload = group.operation.manifest.spec, group.workload.manifest.spec
    obstacles += obstacles_to_running(operation, workload, run.implementation.manifest.spec, attached_digests(files))
    if not run.implementation.source_digest:
        return [obstacle for obstacle in obstacles if obstacle.kind not in _OF_THE_CODE]
    return obstacles


def obstacles_to_matching(run: Run) -> list[Obstacle]:
    """What keeps any runner from having its hardware."""
    hardware = run.group.environment.manifest.spec["hardware"]
    obstacles = []
    if reason := why_unmatchable(hardware):
        obstacles.append(Obstacle(ObstacleKind.LOOSE_CARD, reason))
    card = card_of(hardware)
    # A file that gives only a name can give a CPU's, which AMD makes too.
    is_cpu = card.slug.startswith(f"{CPU_VENDOR}-")
    if not is_cpu and (vendor := _UNDRIVEN_VENDORS.get(card.vendor)):
        reason = f"It was measured on an {vendor} card, and the harness drives only NVIDIA's."
        obstacles.append(Obstacle(ObstacleKind.VENDOR, reason))
    return obstacles


def in_words(obstacles: Iterable[Obstacle]) -> str:
    return " ".join(obstacle.reason for obstacle in obstacles)


def _files_not_held(files: list[NeededFile]) -> Iterator[Obstacle]:
    for file in distinct(files):
        if file.state == "taken down":
            yield Obstacle(ObstacleKind.TAKEN_DOWN, f"A moderator has taken down this run's {file.noun}.")
        elif file.state == "not held":
            kind = _KINDS_IF_NOT_HELD.get(file.role, ObstacleKind.INPUTS)
            yield Obstacle(kind, f"The index does not hold this run's {file.noun}.")
