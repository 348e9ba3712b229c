"""Queries that name one record: a run's id, or a digest or the start of one, alone or in a pasted link."""

import re
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from runs.lookup import digests_starting, find_run
from runs.models import Group, Operation, Run, Workload

MOST_RUNS = 10

_ID_OR_DIGEST = re.compile(
    r"""
    \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
    | (?<=sha256:)[0-9a-f]{6,64}\b
    | \b(?![0-9]+\b)[0-9a-f]{8,64}\b
    # Among words, digits alone are a size. They can be a digest by themselves, in a link or in a BibTeX key.
    | (?:^|(?<=/)|(?<=kernelindex-))[0-9]{8,64}$
    """,
    re.VERBOSE,
)


class NamedRecord(NamedTuple):
    """Where a record belongs: its operation's digest, and its group and run as far as it has one."""

    operation: str
    group: str = ""
    run: UUID | None = None


def find_named_records(text: str) -> list[NamedRecord]:
    """There are several only when the digests of several runs start alike."""
    found = _ID_OR_DIGEST.search(text.strip().lower())
    if not found:
        return []
    run = find_run(found[0])
    if run:
        return [NamedRecord(run.group.operation_id, run.group_id, run.pk)]
    digests = digests_starting(found[0])
    runs = Run.objects.values_list("group__operation", "group", "pk")
    groups = Group.objects.values_list("operation", "key").order_by("-size", "key")
    # A queryset runs only when it is reached, so the first kind of record with such a digest ends the search.
    candidates: tuple[QuerySet[Any, Any], ...] = (
        runs.filter(digest__range=digests).order_by("digest")[:MOST_RUNS],
        groups.filter(key__range=digests)[:1],
        Operation.objects.filter(digest__range=digests).values_list("digest")[:1],
        runs.filter(implementation__digest__range=digests)[:1],
        groups.filter(workload__digest__range=digests)[:1],
        Workload.objects.filter(digest__range=digests).values_list("operation")[:1],
        runs.filter(implementation__source_digest__range=digests)[:1],
    )
    for rows in candidates:
        if rows:
            return [NamedRecord(*row) for row in rows]
    return []
