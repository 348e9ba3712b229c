"""The files of a run: those that its manifests name, held or not, and those that came with it."""

from typing import NamedTuple

from backplane.prepared import prepared
from runs.models import Artifact, Attachment, Run

_COLUMNS = ("digest", "file_name", "size", "removed_at")
_named = prepared(lambda a, b, c, d: Artifact.objects.filter(pk__in=[a, b, c, d]).values_list(*_COLUMNS))
_attached = prepared(
    lambda run: Attachment.objects.filter(run=run).values_list("role", *(f"artifact__{name}" for name in _COLUMNS))[:50]
)
_text = prepared(lambda digest: Artifact.objects.held().filter(pk=digest).values_list("text", flat=True))


class RunFile(NamedTuple):
    role: str
    digest: str
    file_name: str = ""
    size: int = 0
    # "held", "taken down" or "not held".
    state: str = "not held"


def files_of(run: Run) -> list[RunFile]:
    named = {
        "source": run.implementation.source_digest,
        "reference": run.group.operation.reference_digest,
        "raw_samples": run.samples_digest,
        "logs": run.logs_digest,
    }
    found = {row[0]: row for row in _named(*named.values())} if any(named.values()) else {}
    if named["reference"] == named["source"]:
        del named["reference"]
    files = [
        _file(role, *found[digest]) if digest in found else RunFile(role, digest)
        for role, digest in named.items()
        if digest
    ]
    return files + [_file(*row) for row in _attached(run.pk)]


def held_text(digest: str) -> str | None:
    return next(iter(_text(digest)), None)


def _file(role: str, digest: str, file_name: str, size: int, removed_at: object) -> RunFile:
    return RunFile(role, digest, file_name, size, "taken down" if removed_at else "held")
