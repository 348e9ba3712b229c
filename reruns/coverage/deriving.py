"""Finding the obstacles and the unchecked records of some comparison groups. It writes nothing."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple
from uuid import UUID

from kernelindex_kit.policy.evidence import CONCLUSIVE
from kernelindex_kit.policy.notices import NoticeKind
from reruns.needed_files import needed_files_of_all
from reruns.obstacles import LACK_OF_CODE, obstacles_to_rerunning
from runs.models import Group, Implementation, Run, Verdict

_DOUBTS = (NoticeKind.DISPUTED, NoticeKind.BEYOND_LIMIT)


class Place(NamedTuple):
    """The columns of a `GroupCoverage`, but for its count."""

    group_id: str
    source: str
    gpu: str
    obstacles: str


class Unchecked(NamedTuple):
    """The columns of an `UncheckedRecord`."""

    run_id: UUID
    group_id: str
    source: str
    gpu: str
    lacks_code: bool
    doubted: bool
    lead: float
    beaten: int
    weight: float


@dataclass(slots=True)
class Survey:
    runs: Counter[Place] = field(default_factory=Counter)
    records: list[Unchecked] = field(default_factory=list)


def survey_of(group_keys: Collection[str]) -> Survey:
    """A rerun's own measurement is not a claim, so it is not counted."""
    runs = _runs_in(group_keys)
    files = needed_files_of_all(runs)
    judged = Verdict.objects.counting().filter(run__group__among=group_keys, outcome__in=CONCLUSIVE)
    checked = set(judged.values_list("run", flat=True))
    behind_the_record = defaultdict(list)
    for run in runs:
        if run.standing.rank not in (None, 1):
            behind_the_record[run.group_id].append(run)

    survey = Survey()
    for run in runs:
        if run.is_rerun:
            continue
        kinds = {obstacle.kind for obstacle in obstacles_to_rerunning(run, files[run.pk])}
        survey.runs[Place(run.group_id, run.source_id, run.group.gpu_id, " ".join(sorted(kinds)))] += 1
        beaten = behind_the_record[run.group_id]
        if run.standing.rank == 1 and beaten and run.pk not in checked and kinds <= LACK_OF_CODE:
            survey.records.append(_unchecked(run, beaten, lacks_code=bool(kinds)))
    return survey


def _runs_in(group_keys: Collection[str]) -> list[Run]:
    """Runs share their groups and implementations, so that each manifest is read and parsed once."""
    groups = Group.objects.filter(pk__among=group_keys).select_related(
        "operation", "workload", "protocol", "environment"
    )
    groups_by_key = {group.key: group for group in groups}
    runs = list(Run.objects.filter(group__among=group_keys).select_related("standing"))
    implementations = Implementation.objects.filter(pk__among={run.implementation_id for run in runs})
    implementations_by_digest = {implementation.digest: implementation for implementation in implementations}
    for run in runs:
        run.group = groups_by_key[run.group_id]
        run.implementation = implementations_by_digest[run.implementation_id]
    return runs


def _unchecked(record: Run, beaten: list[Run], *, lacks_code: bool) -> Unchecked:
    """The further ahead a record is, the likelier it is wrong. The more kernels it beats, the more that matters."""
    next_time = min(run.value for run in beaten if run.value is not None)
    assert record.value
    lead = next_time / record.value
    return Unchecked(
        run_id=record.pk,
        group_id=record.group_id,
        source=record.source_id,
        gpu=record.group.gpu_id,
        lacks_code=lacks_code,
        doubted=any(notice.kind in _DOUBTS for notice in record.standing.notices),
        lead=lead,
        beaten=len(beaten),
        # Rounded, since another machine's logarithms can differ in their last digit.
        weight=round(math.log2(max(lead, 1)) * math.log2(1 + len(beaten)), 6),
    )
