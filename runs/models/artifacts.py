from django.db import models

from backplane.links import url_for
from backplane.shown_on import EVERY_PAGE
from kernelindex_kit.records.artifact import File
from runs.models.manifested import KeyField


class ArtifactQuerySet(models.QuerySet["Artifact"]):
    def held(self) -> ArtifactQuerySet:
        return self.filter(removed_at=None)


class Artifact(models.Model):
    """A file, under the digest of its text. A takedown empties the text and keeps the row, so it cannot come back."""

    digest = KeyField(max_length=71, primary_key=True)
    file_name = models.CharField(max_length=200)
    media_type = models.CharField(max_length=100)
    size = models.PositiveBigIntegerField()
    removed_at = models.DateTimeField(null=True, blank=True)
    text = models.TextField(blank=True)

    objects = ArtifactQuerySet.as_manager()
    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return f"{self.file_name} ({self.digest[:19]})"

    def get_absolute_url(self) -> str:
        return url_for("artifact", self.digest)

    def as_file(self, role: str) -> File:
        return File(role, self.file_name, self.media_type, self.text, self.digest)


class Attachment(models.Model):
    """An artifact that came with a run although no manifest names it. It never counts as evidence."""

    run = models.ForeignKey("runs.Run", models.PROTECT, related_name="attachments")
    artifact = models.ForeignKey(Artifact, models.PROTECT, related_name="attachments")
    role = models.CharField(max_length=200)

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return self.role
