"""How many people found what, of one run."""

from collections import Counter
from collections.abc import Iterable
from typing import TypedDict
from uuid import UUID

from django.db.models import QuerySet

from attestations.models import Mismatch, Note, NoteType
from backplane.prepared import prepared
from runs.models import Run

# An attestation's author, type and mismatch.
_Finding = tuple[int, str, str]


class AttestationTally(TypedDict):
    """People, not posts. `unmatched` said "reproduced" of another card, or of a time outside the tolerance.

    `untimed` said it with no time to compare. Only `reproduced` is agreement.
    """

    reproduced: int
    untimed: int
    unmatched: int
    couldNotReproduce: int
    regressionObserved: int
    environmentNote: int


def _findings_query(run_id: UUID) -> QuerySet[Note, _Finding]:
    attestations = Note.objects.visible().filter(run=run_id, parent=None)
    return attestations.order_by("pk").values_list("author", "type", "mismatch")


_findings = prepared(_findings_query)


def tally_of(run: Run) -> AttestationTally:
    return _tally(_findings(run.pk))


def empty_tally() -> AttestationTally:
    return _tally([])


def _tally(oldest_first: Iterable[_Finding]) -> AttestationTally:
    """Each person counts once, by their latest finding. An environment note takes no side, and is counted apart."""
    latest_finding: dict[int, str] = {}
    left_environment_note: set[int] = set()
    for author, note_type, mismatch in oldest_first:
        if note_type == NoteType.ENVIRONMENT_NOTE:
            left_environment_note.add(author)
        elif note_type == NoteType.REPRODUCED and mismatch:
            latest_finding[author] = mismatch
        else:
            latest_finding[author] = note_type

    people = Counter(latest_finding.values())
    return {
        "reproduced": people[NoteType.REPRODUCED],
        "untimed": people[Mismatch.UNTIMED],
        "unmatched": people[Mismatch.CARD] + people[Mismatch.TIME],
        "couldNotReproduce": people[NoteType.COULD_NOT_REPRODUCE],
        "regressionObserved": people[NoteType.REGRESSION_OBSERVED],
        "environmentNote": len(left_environment_note),
    }
