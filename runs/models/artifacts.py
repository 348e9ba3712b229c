from django.conf import settings
from django.db import models

from backplane.links import url_for
from backplane.shown_on import EVERY_PAGE
from kernelindex_kit.records.artifact import File, Provenance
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
    # Its provenance. All three are empty for a file that came with its run.
    origin_url = models.CharField(max_length=2000, blank=True)
    license = models.CharField(max_length=200, blank=True)
    notice = models.CharField(max_length=2000, blank=True)
    supplied_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="supplied_files", db_index=False
    )
    text = models.TextField(blank=True)

    objects = ArtifactQuerySet.as_manager()
    shown_on = EVERY_PAGE

    class Meta:
        indexes = [
            models.Index(
                fields=["supplied_by"], condition=models.Q(supplied_by__isnull=False), name="artifact_supplier"
            )
        ]

    def __str__(self) -> str:
        return f"{self.file_name} ({self.digest[:19]})"

    def get_absolute_url(self) -> str:
        return url_for("artifact", self.digest)

    @property
    def provenance(self) -> Provenance | None:
        return provenance_of(self.origin_url, self.license, self.notice)

    def as_file(self, role: str) -> File:
        return File(role, self.file_name, self.media_type, self.text, self.digest, self.provenance)


def provenance_of(origin_url: str, license: str, notice: str) -> Provenance | None:
    if not (origin_url or license or notice):
        return None
    return {"url": origin_url, "license": license, "notice": notice}


class AttachedFile(models.Model):
    """A file that reruns need although no manifest names it, such as the reference of an imported operation.

    One that has been replaced stays, since verdicts were reached with it.
    """

    # The digest of an operation, a workload or an implementation. The role says which.
    manifest_digest = KeyField(max_length=71)
    role = models.CharField(max_length=20)
    artifact = models.ForeignKey(Artifact, models.PROTECT, related_name="attached_as")
    attached_at = models.DateTimeField()
    in_use = models.BooleanField()

    shown_on = EVERY_PAGE

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["manifest_digest", "role", "artifact"], name="attached_once"),
            models.UniqueConstraint(
                fields=["manifest_digest", "role"], condition=models.Q(in_use=True), name="one_attached_in_use"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.role} {self.artifact_id}"


class Attachment(models.Model):
    """An artifact that came with a run although no manifest names it. It never counts as evidence."""

    run = models.ForeignKey("runs.Run", models.PROTECT, related_name="attachments")
    artifact = models.ForeignKey(Artifact, models.PROTECT, related_name="attachments")
    role = models.CharField(max_length=200)

    shown_on = EVERY_PAGE

    def __str__(self) -> str:
        return self.role
