"""Attaching a file that reruns need, such as an operation's reference, in place of any that was attached before."""

from collections.abc import Collection
from contextlib import suppress

from django.utils import timezone

from backplane.refusal import Refusal
from kernelindex_kit.records.artifact import File
from kernelindex_kit.records.attached import AttachedRole
from kernelindex_kit.records.entries import AttachedEntry
from reruns.models import OPEN, Rerun, State
from reruns.states import locked_in_state, set_state
from runs.models import Artifact, AttachedFile, Operation
from runs.publishing.attached_files import groups_of_manifests, runs_of_manifests
from runs.publishing.lock import catalog_lock
from runs.publishing.publish import publish
from runs.publishing.standings import refresh_groups


def attach_file(*, manifest_digest: str, role: AttachedRole, file: File) -> None:
    """Verdicts that were reached with the file that it replaces stay, and still name that file."""
    with catalog_lock():
        if Operation.objects.filter(pk=manifest_digest).exclude(reference_digest="").exists():
            raise Refusal("This operation names its own reference.")
        if Artifact.objects.filter(pk=file.digest, removed_at__isnull=False).exists():
            raise Refusal("This file has been taken down.", status=410)
        publish([file, AttachedEntry(manifest_digest, role, file.digest, timezone.now())])

        attached = AttachedFile.objects.filter(manifest_digest=manifest_digest, role=role)
        attached.filter(in_use=True).exclude(artifact=file.digest).update(in_use=False)
        if attached.filter(artifact=file.digest, in_use=False).update(in_use=True):
            refresh_groups(groups_of_manifests([manifest_digest]))
            cancel_open_reruns(role, [manifest_digest])


def cancel_open_reruns(role: str, manifest_digests: Collection[str]) -> None:
    """They would now run a file that no moderator has read."""
    for rerun in Rerun.objects.open().filter(run__in=runs_of_manifests(role, manifest_digests)):
        with suppress(Refusal), locked_in_state(rerun, *OPEN):
            set_state(rerun, State.CANCELLED, f"The run has a new {role} file. You can ask for a rerun again.")
