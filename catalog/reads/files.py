"""The files of a run: those that a rerun needs, its samples and log, held or not, and any that came with it."""

from datetime import datetime
from typing import Any, Literal, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from backplane.prepared import prepared
from reruns.needed_files import NeededFile, distinct
from runs.models import Artifact, Attachment, Run

MOST_ATTACHMENTS = 50


class RunFile(NamedTuple):
    role: str
    digest: str
    file_name: str = ""
    size: int = 0
    state: Literal["held", "taken down", "not held"] = "not held"

    @property
    def role_label(self) -> str:
        return self.role.replace("_", " ").capitalize()


@prepared
def _artifacts(samples: str, logs: str) -> QuerySet[Artifact, Any]:
    artifacts = Artifact.objects.filter(pk__in=[samples, logs])
    return artifacts.values_list("digest", "file_name", "size", "removed_at")


@prepared
def _attachments(run_id: UUID) -> QuerySet[Attachment, Any]:
    columns = ("role", "artifact__digest", "artifact__file_name", "artifact__size", "artifact__removed_at")
    return Attachment.objects.filter(run=run_id).values_list(*columns)[:MOST_ATTACHMENTS]


@prepared
def _held_texts(digest: str) -> QuerySet[Artifact, str]:
    return Artifact.objects.held().filter(pk=digest).values_list("text", flat=True)


def files_of(run: Run, needed: list[NeededFile]) -> list[RunFile]:
    code = [RunFile(file.role, file.digest, file.file_name, file.size, file.state) for file in distinct(needed)]
    attached = [_stored_file(*row) for row in _attachments(run.pk)]
    return code + _evidence_files(run) + attached


def held_text(digest: str) -> str:
    """Empty if the index does not hold the file."""
    texts = _held_texts(digest)
    return texts[0] if texts else ""


def _evidence_files(run: Run) -> list[RunFile]:
    # A digest is empty where the manifest names no such file.
    digests = {"raw_samples": run.samples_digest, "logs": run.logs_digest}
    if not any(digests.values()):
        return []
    stored = {row[0]: row for row in _artifacts(*digests.values())}

    files = []
    for role, digest in digests.items():
        if digest in stored:
            files.append(_stored_file(role, *stored[digest]))
        elif digest:
            files.append(RunFile(role, digest))
    return files


def _stored_file(role: str, digest: str, file_name: str, size: int, removed_at: datetime | None) -> RunFile:
    return RunFile(role, digest, file_name, size, "taken down" if removed_at else "held")
