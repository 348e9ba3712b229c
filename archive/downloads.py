"""The exports that can be downloaded from the site."""

import hashlib
import tempfile
from collections.abc import Iterator
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.models import Decision
from archive.exporting import write_export
from archive.models import Export, ExportPart
from archive.snapshot import snapshot
from backplane.stamps import CATALOG, read_stamps

# A stalled download keeps a few parts in memory.
PART_BYTES = 2**17
RENEWED_AFTER = timedelta(hours=1)


def downloadable_exports() -> QuerySet[Export]:
    """Newest first. One from before a takedown may hold the body, so it can no longer be downloaded."""
    return Export.objects.filter(takedowns=_takedowns()).order_by("-pk")


def is_due(latest: Export | None) -> bool:
    if not latest:
        return True
    if timezone.now() - latest.made_at < RENEWED_AFTER:
        return False
    return latest.stamp != read_stamps(CATALOG)[CATALOG]


def store_export() -> Export:
    with tempfile.TemporaryFile() as file:
        with snapshot():
            export = Export(made_at=timezone.now(), stamp=read_stamps(CATALOG)[CATALOG], takedowns=_takedowns())
            export.runs = write_export(file, compressed=True)
        export.size = file.tell()
        file.seek(0)
        export.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        file.seek(0)
        with transaction.atomic():
            # The one before stays, for downloads that are under way.
            kept = downloadable_exports().values("pk")[:1]
            Export.objects.exclude(pk__in=kept).delete()
            export.save()
            while content := file.read(PART_BYTES):
                ExportPart.objects.create(export=export, content=content)
    return export


def content_of(export: Export) -> Iterator[bytes]:
    """A query for each part, so that a slow download holds no transaction open."""
    for pk in export.parts.order_by("pk").values_list("pk", flat=True):
        yield bytes(ExportPart.objects.get(pk=pk).content)


def _takedowns() -> int:
    return Decision.objects.filter(target_type="runs.artifact").count()
