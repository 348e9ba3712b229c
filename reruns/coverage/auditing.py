"""Checking the stored coverage against the catalog."""

from collections import Counter
from collections.abc import Iterator

from backplane.batching import key_batches
from reruns.coverage.deriving import Place, Unchecked, survey_of
from reruns.coverage.surveying import totals_of_groups
from reruns.models import Coverage, GroupCoverage, UncheckedRecord
from runs.models import ChangedGroup, Group

GROUPS_AT_ONCE = 100


def audit_coverage() -> Iterator[str]:
    """A group that still waits to be counted is passed over."""
    counted = Group.objects.exclude(pk__in=ChangedGroup.objects.values("key"))
    for keys in key_batches(counted, GROUPS_AT_ONCE):
        survey = survey_of(keys)
        stored_runs = GroupCoverage.objects.filter(group__among=keys).values_list(*Place._fields, "runs")
        stored_records = UncheckedRecord.objects.filter(group__among=keys).values_list(*Unchecked._fields)
        miscounted = set(stored_runs) ^ {(*place, runs) for place, runs in survey.runs.items()}
        misjudged = {Unchecked(*row) for row in stored_records} ^ set(survey.records)
        for key in sorted({row[0] for row in miscounted} | {record.group_id for record in misjudged}):
            yield f"group {key}: what is stored of its obstacles or its unchecked record is not what its runs give"

    totals = Coverage.objects.values_list("source", "gpu", "obstacles", "runs")
    if Counter({(source, gpu, obstacles): runs for source, gpu, obstacles, runs in totals}) != totals_of_groups():
        yield "the counts of what can be rerun are not the sums of their groups"
