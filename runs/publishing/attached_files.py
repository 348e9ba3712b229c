"""Attaching to manifests the files that reruns need, and that those manifests do not name."""

from collections.abc import Callable, Collection, Iterable

from django.db import models
from django.db.models import QuerySet

from backplane.bulk import insert
from kernelindex_kit.records.entries import AttachedEntry
from kernelindex_kit.records.errors import RecordError
from runs.models import Artifact, AttachedFile, Implementation, Operation, Run, Workload
from runs.publishing import dependents
from runs.publishing.copies_of_code import remove_copies_of_taken_down_code
from runs.publishing.entries import absent, missing
from runs.publishing.rows import Row

MODELS_BY_ROLE: dict[str, type[models.Model]] = {
    "reference": Operation,
    "solution": Implementation,
    "inputs": Workload,
}
# From a run to the manifest that takes a file of each role.
_PATHS_BY_ROLE = {"reference": "group__operation", "solution": "implementation", "inputs": "group__workload"}

type FindAbsent = Callable[[type[models.Model], Iterable[str]], set[str]]


def check_attached_files(entries: list[AttachedEntry], find_absent: FindAbsent) -> list[AttachedEntry]:
    """Returns those that have a manifest to be attached to."""
    absent_files = find_absent(Artifact, (entry.digest for entry in entries))
    absent_manifests = {
        role: find_absent(model, (entry.manifest_digest for entry in entries if entry.role == role))
        for role, model in MODELS_BY_ROLE.items()
    }
    for entry in entries:
        if entry.digest in absent_files:
            raise RecordError(missing("row.contentDigest", "file", entry.digest, entry.line))
        if entry.manifest_digest in absent_manifests[entry.role] and not entry.is_optional:
            kind = MODELS_BY_ROLE[entry.role].__name__.lower()
            raise RecordError(missing("row.manifestDigest", kind, entry.manifest_digest, entry.line))
    return [entry for entry in entries if entry.manifest_digest not in absent_manifests[entry.role]]


def write_attached_files(entries: list[AttachedEntry]) -> set[str]:
    """Returns the keys of the groups whose runs gained a file. One that is in use here stays in use."""
    if not entries:
        return set()
    entries = check_attached_files(entries, absent)
    manifests = {entry.manifest_digest for entry in entries}
    naming_their_own = Operation.objects.filter(pk__among=manifests).exclude(reference_digest="")
    passed_over = set(naming_their_own.values_list("pk", flat=True))
    stored = AttachedFile.objects.filter(manifest_digest__among=manifests)
    held = set(stored.values_list("manifest_digest", "role", "artifact"))
    served = set(stored.filter(in_use=True).values_list("manifest_digest", "role"))

    new_rows: list[Row] = []
    for entry in entries:
        place = (entry.manifest_digest, entry.role)
        if entry.manifest_digest in passed_over or (*place, entry.digest) in held:
            continue
        in_use = entry.in_use and place not in served
        held.add((*place, entry.digest))
        if in_use:
            served.add(place)
        new_rows.append(
            {
                "manifest_digest": entry.manifest_digest,
                "role": entry.role,
                "artifact_id": entry.digest,
                "attached_at": entry.attached_at,
                "in_use": in_use,
            }
        )
    insert(AttachedFile, new_rows)
    remove_copies_of_taken_down_code({row["manifest_digest"] for row in new_rows if row["role"] == "solution"})
    come_into_use = [row for row in new_rows if row["in_use"]]
    for role in {row["role"] for row in come_into_use}:
        digests = {row["manifest_digest"] for row in come_into_use if row["role"] == role}
        dependents.cancel_reruns_of_manifests(role, digests)
    return groups_of_manifests({row["manifest_digest"] for row in come_into_use})


def runs_of_manifests(role: str, digests: Collection[str]) -> QuerySet[Run]:
    """The runs that would be given a file of this role, if it were attached to one of these manifests."""
    return Run.objects.filter(**{f"{_PATHS_BY_ROLE[role]}__among": digests})


def groups_of_manifests(digests: Collection[str]) -> set[str]:
    keys: set[str] = set()
    for role in MODELS_BY_ROLE:
        keys.update(runs_of_manifests(role, digests).values_list("group", flat=True))
    return keys


def was_attached(manifest_digest: str, role: str, digest: str) -> bool:
    return AttachedFile.objects.filter(manifest_digest=manifest_digest, role=role, artifact=digest).exists()
