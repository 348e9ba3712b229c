"""Giving the GPU MODE tasks of a checkout to the operations that name them, as their references."""

from collections import defaultdict
from collections.abc import Iterator

from django.utils import timezone

from kernelindex_kit.importers.gpumode_checkout import FORMAT, task_path_of
from kernelindex_kit.importers.reading import Reading
from kernelindex_kit.records.entries import AttachedEntry, Record, TaskEntry
from runs.models import AttachedFile, Operation


def records_to_publish(reading: Reading) -> Iterator[Record]:
    """The reading's records. Only the index knows which operations its tasks belong to."""
    return _attachments(reading) if reading.format == FORMAT else iter(reading.records)


def _attachments(reading: Reading) -> Iterator[Record]:
    tasks = [record for record in reading.records if isinstance(record, TaskEntry)]
    operations = _operations_by_task()
    in_use = AttachedFile.objects.filter(role="reference", in_use=True)
    attached = dict(in_use.values_list("manifest_digest", "artifact"))
    served = 0
    for task in tasks:
        for operation in operations[task.path]:
            if attached.get(operation.pk, task.reference.digest) != task.reference.digest:
                reading.remarks.add(f"Keeps the other reference that it has: {operation.slug}")
                continue
            served += 1
            yield task.reference
            yield AttachedEntry(operation.pk, "reference", task.reference.digest, timezone.now())
    reading.remarks.add(f"Operations that take one of them as their reference: {served:,}.")


def _operations_by_task() -> defaultdict[str, list[Operation]]:
    operations = defaultdict(list)
    for operation in Operation.objects.filter(reference_digest="").iterator():
        if path := task_path_of(operation.manifest.metadata):
            operations[path].append(operation)
    return operations
